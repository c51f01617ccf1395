"""The prior masses (17) and (18) under any law, against closed forms and sampling."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import brentq

from invstore.engine.arrays import first
from invstore.engine.laws import Laplace, Law, Student
from invstore.theory.checks import check, contraction, tails
from invstore.theory.checks.balls import Ball, critical_square
from invstore.theory.checks.masses import TERMS, GalerkinError, prior_mass, remaining_mass
from invstore.theory.checks.priors import hierarchy
from invstore.theory.saddlepoint import Form
from tests.engine.cells import setting

LAWS = pytest.mark.parametrize(
    ("law", "exact"), [(Laplace(), stats.laplace()), (Student(), stats.t(3))], ids=["laplace", "t"]
)
# Integration of a step function, whose columns are far from orthogonal.
STEPS = np.triu(np.ones((6, 6))) / 6


class Bell(Law):
    """The normal law, as a user would give it."""

    kind = "bell"

    def log_density(self, x):
        return 3 - x**2 / 2


def series(coefficients, terms="random", **keys):
    prior = {"kind": "series", "coefficients": coefficients, "terms": terms}
    return setting(**{"operator": "volterra", "beta": 1, "prior": prior} | keys)


@LAWS
def test_a_tiny_ball_has_its_volume_times_the_density(law, exact):
    centre = np.array([40, -7, 3, 1, -0.5, 0.2])
    at = Ball(law, STEPS, STEPS @ centre, 0).at(1e12)
    volume = (math.pi * at.x) ** 3 / math.factorial(3) / np.linalg.det(STEPS)
    assert at.log_mass == pytest.approx(math.log(volume) + exact.logpdf(centre).sum(), abs=0.1)


@LAWS
def test_a_ball_among_correlated_columns_has_the_mass_that_sampling_finds(law, exact):
    signal = STEPS @ [3, -2, 0, 1, 0, 0.5]
    at = Ball(law, STEPS, signal, 0.3).at(60)
    draws = exact.rvs((200_000, 6), random_state=0)
    inside = np.sum((draws @ STEPS.T - signal) ** 2, axis=1) + 0.3 <= at.x
    assert 100 < inside.sum() < 5000
    assert at.log_mass == pytest.approx(math.log(inside.mean()), abs=0.2)


def test_the_critical_radius_of_a_mixture_is_that_of_its_chi_square_laws():
    terms, n = first(30), 2000
    rests = 1 / terms**2
    balls = [Ball(Bell(), np.eye(m), np.ones(m), 1 / m**2) for m in terms]

    def excess(x):
        m = terms[rests < x]
        return special.logsumexp(stats.ncx2.logcdf(x - 1 / m**2, m, m) - m) + n * x

    expected = brentq(excess, 0.005, 1)
    assert n * critical_square(balls, -1.0 * terms, n) == pytest.approx(n * expected, abs=0.1)


def test_a_users_normal_law_has_the_masses_of_the_built_in_one():
    found = series("gaussian")
    data = found.model.simulate(found, 10**7, np.random.default_rng(0))
    linear = data.likelihood(found.operator.basis, TERMS)
    known = hierarchy(found, 10**7)
    own = replace(known, law=Bell())
    assert prior_mass(own, linear, -1) == pytest.approx(prior_mass(known, linear, -1), rel=1e-3)
    error = GalerkinError(20, 1, 1, 10**7)
    assert remaining_mass(own, 300, error) == pytest.approx(remaining_mass(known, 300, error), 0.01)


@LAWS
@pytest.mark.parametrize("terms", [1, 50])
def test_far_out_a_heavy_tailed_sum_is_as_large_as_its_largest_term(law, exact, terms):
    form = Form(np.array([3.0]), np.zeros(1), terms)
    largest = math.sqrt(tails.exceeded(law, form, -200) / 3)
    assert -202.5 < math.log(2 * terms) + exact.logsf(largest) <= -200


def test_the_bound_on_a_sum_of_many_terms_is_close_to_its_quantile():
    exact = stats.chi2.isf(math.exp(-300), 1000)
    assert exact <= tails.exceeded(Bell(), Form(np.ones(1), np.zeros(1), 1000), -300) < 1.02 * exact


def test_a_polynomial_tail_leaves_no_finite_bound_at_a_tiny_probability():
    assert tails.exceeded(Student(), Form(np.ones(1), np.zeros(1)), -5000) == math.inf


def test_laplace_coefficients_meet_theorem_3_1_at_the_rate_of_theorem_4_2():
    mass, *conditions = contraction.findings(series("laplace"))
    # εₙ = (log n/n)^(2/5), and log n is about 20.
    assert mass.slope == pytest.approx(-2 / 5 * (1 - 1 / 20), abs=0.01)
    assert [row.holds for row in (mass, *conditions)] == [True] * 6


def test_nine_terms_do_not_meet_the_prior_mass_condition():
    assert next(contraction.findings(series("laplace", 9))).holds is False


@pytest.mark.parametrize(
    ("law", "design", "holds"),
    [("student", "grid", True), ("student", "gauss", None), ("laplace", "gauss", True)],
)
def test_a_heavy_tail_meets_18_only_where_interpolation_is_exact(law, design, holds):
    *_, remaining, eta = contraction.findings(series(law, "optimal", design=design))
    assert (remaining.holds, eta.holds) == (holds, holds)


@pytest.mark.parametrize(("prior", "holds"), [("histogram", False), ("kernel_mixture", None)])
def test_a_prior_on_densities_is_not_checked_in_the_operators_basis(prior, holds):
    jackson = next(check(setting(model="density", operator="identity", prior=prior, beta=2)))
    assert (jackson.check, jackson.holds) == ("Jackson (6)", holds)

"""The posterior mass outside a radius, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from invstore.engine.balls.forms import Form
from invstore.engine.balls.inversion import survival
from invstore.engine.solver import solve
from tests.engine.cells import compute, setting

TRUTH = {"kind": "coefficients", "values": [0.5]}


@pytest.mark.parametrize("terms", [1, 3, 1000])
@pytest.mark.parametrize("x", [0, 1e-3, 5, 1100, 1e6, np.inf])
def test_each_seed_has_the_tail_of_its_own_chi_square(terms, x):
    shifts = np.array([1e-9, 0.5, 4, 90, 1200])
    form = Form(np.ones(1), np.array([1.0 * terms]), shifts[None])
    assert survival(form, x) == pytest.approx(stats.ncx2.sf(x, terms, shifts), abs=1e-5)


@pytest.mark.parametrize(("norm", "tolerance"), [("l2", 1e-4), ("sup", 0.015)])
def test_one_constant_term_has_the_mass_of_two_normal_tails(norm, tolerance):
    keys = {"prior": {"kind": "series", "terms": 1}, "truth": TRUTH, "norm": norm}
    got = compute(**keys, outside="2*beta*d/sqrt(n)", n=100, seeds=2)
    law = stats.norm(got["error"], 101**-0.5)
    assert got["mass_outside"] == pytest.approx(law.sf(0.2) + law.cdf(-0.2), abs=tolerance)


@pytest.mark.parametrize(
    ("keys", "tolerance"),
    [
        ({"prior": "gaussian_mixture"}, 1e-3),
        ({"prior": {"kind": "series", "coefficients": "laplace"}}, 1e-3),
        ({"model": "density", "prior": {"kind": "histogram", "bins": 16}}, 0.02),
        ({"model": "binary", "prior": {"kind": "series", "terms": 16}}, 0.02),
    ],
)
def test_the_rest_of_the_mass_lies_outside_the_radius_and_nothing_else_changes(keys, tolerance):
    keys = keys | {"level": 0.7, "n": 2000, "seeds": 1}
    before = compute(**keys)
    after = compute(**keys, outside=before["radius"][0])
    assert after.pop("mass_outside") == pytest.approx(0.3, abs=tolerance)
    np.testing.assert_equal(after, before)


def test_empirical_bayes_has_the_mass_of_the_gaussian_prior_that_it_picks():
    keys = {"model": "white_noise", "n": 10**9}
    prior = {"kind": "gaussian_mixture", "method": "empirical"}
    radius = compute(**keys, prior=prior, level=0.5, seeds=1)["radius"][0]
    got = compute(**keys, prior=prior, outside=radius, seeds=3)
    for seed, scale in enumerate(got["posterior_scale"]):
        picked = setting(model="white_noise", prior={"kind": "gaussian", "scale": scale})
        expected = solve(picked, 10**9, seed)[1].mass_outside(radius)
        assert got["mass_outside"][seed] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("norm", ["l2", "sup"])
def test_an_estimator_has_no_mass(norm):
    keys = {"prior": "galerkin", "norm": norm, "outside": 0.1, "beta": 2}
    assert tuple(compute(**keys, n=50, seeds=1)) == setting(**keys).variables
    assert "mass_outside" not in setting(**keys).variables

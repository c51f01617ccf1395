import numpy as np
import pytest
from scipy import optimize, stats

from invstore.engine.balls.forms import Form, Mixed
from invstore.engine.balls.inversion import quantile, survival


def chi_square(terms, weight, shift, constant=0.0):
    """weight·χ²(terms, shift) + constant."""
    variances, squares = np.array([terms * weight, constant]), np.array([[weight * shift], [0]])
    return Form(np.array([weight, 0.0]), variances, squares)


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 0.9999])
@pytest.mark.parametrize(("terms", "shift"), [(1, 0), (1, 3), (2, 0), (7, 1e6), (10**6, 10)])
def test_quantiles_of_equal_weights_are_those_of_a_chi_square(terms, shift, level):
    expected = 1e-9 * stats.ncx2.ppf(level, terms, shift)
    got = quantile(chi_square(terms, 1e-9, shift), level)
    assert got[0] == pytest.approx(expected, rel=3e-4, abs=0)


def test_a_form_without_variance_is_its_constant():
    form = chi_square(1, 0.0, 0, constant=4.0)
    assert quantile(form, 0.95)[0] == 4
    assert [survival(form, 3.9), survival(form, 4.1)] == [1, 0]


@pytest.mark.parametrize("seed", range(12))
def test_a_mixture_of_distant_narrow_and_wide_forms_has_its_quantile(seed):
    rng = np.random.default_rng(seed)
    terms, weights = rng.integers(1, 30, 3), 10 ** rng.uniform(-4, 1, 3)
    constants, shares = rng.uniform(0, 1, 3), rng.dirichlet(np.full(3, 0.5))
    forms = [chi_square(t, w, 2, c) for t, w, c in zip(terms, weights, constants, strict=True)]
    mixed = Mixed(forms, shares[:, None])

    def mass(x):
        return shares @ stats.ncx2.cdf((x - constants) / weights, terms, 2)

    expected = optimize.brentq(lambda x: mass(x) - 0.9, 0, 1e4)
    assert quantile(mixed, 0.9)[0] == pytest.approx(expected, rel=5e-4)
    assert survival(mixed, 1.1 * expected) == pytest.approx(1 - mass(1.1 * expected), abs=1e-5)


@pytest.mark.parametrize("level", [0.05, 0.95])
@pytest.mark.parametrize("gap", [-0.1, -0.01, 0.01, 0.1])
@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-7])
def test_the_ripples_beside_a_spike_are_not_taken_for_the_quantile(level, gap, width):
    # A spike at 1, below which a wide law has nearly the mass that is sought.
    share, below = min(0.9, 0.5 * (1 - level)), level + gap * min(level, 1 - level)
    weight = 1 / stats.chi2.ppf(below / (1 - share), 3)
    forms = [chi_square(3, weight, 0), chi_square(1, width, 0, constant=1.0)]

    def excess(x):
        wide, spike = stats.chi2.cdf(x / weight, 3), stats.chi2.cdf((x - 1) / width, 1)
        return (1 - share) * wide + share * spike - level

    got = quantile(Mixed(forms, np.array([[1 - share], [share]])), level)
    assert got[0] == pytest.approx(optimize.brentq(excess, 0, 10), rel=1e-3)

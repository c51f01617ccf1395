"""At n = 10¹⁵ the textbook evidence adds numbers of size n. In 50 digits it is still right."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from invstore.engine.noise import Noise
from invstore.engine.solver import solve
from tests.engine.brute import normalised, system
from tests.engine.cells import setting

N = 10**15
exact = np.vectorize(Decimal, otypes=[object])


def cell(operator, prior, terms):
    chosen = setting(model="white_noise", operator=operator, prior=prior, beta=1)
    law = solve(chosen, N, 0)[1].function().hyperposterior
    k = np.arange(1.0, terms + 1)
    loading = system(operator, np.zeros(1), k)[2] * np.sqrt(N)
    z = loading * k**-1.5 + Noise(f"{chosen.noise_key}/{N}", np.array([0]), terms).values[0]
    return law, k, loading**2, exact(z) ** 2


def gains(squares, ratios):
    """Each term's log Bayes factor, ½ z² r/(1 + r) − ½ log(1 + r)."""
    r = exact(ratios)
    return (squares * r / (1 + r) - exact(np.log1p(ratios))) / 2


@pytest.mark.parametrize(("operator", "terms"), [("volterra", 5000), ("poisson", 1000)])
def test_the_posterior_of_the_scale_is_exact(operator, terms):
    with localcontext(prec=50):
        law, k, power, squares = cell(
            operator, {"kind": "gaussian_mixture", "smoothness": 2}, terms
        )
        scales = law.values["scale"]
        evidence = [gains(squares, power * scale**2 * k**-5).sum() for scale in scales]
        differences = np.array([float(value - max(evidence)) for value in evidence])
    expected = normalised(differences - 2 * np.log(scales) - scales**-2)
    assert max(expected[0], expected[-1]) < 1e-4
    assert law.probabilities == pytest.approx(expected, abs=1e-3)
    assert law.probabilities @ scales == pytest.approx(expected @ scales, rel=2e-4)


@pytest.mark.parametrize(("operator", "terms"), [("volterra", 5000), ("poisson", 1000)])
def test_the_posterior_of_the_smoothness_is_exact(operator, terms):
    with localcontext(prec=50):
        law, k, power, squares = cell(operator, "gaussian_adaptive", terms)
        values = law.values["smoothness"]
        grid = np.linspace(values[0], values[-1], 21)
        evidence = [gains(squares, power * k ** (-1 - 2 * a)).sum() for a in grid]
        expected = normalised(np.array([float(value - max(evidence)) for value in evidence]) - grid)
    mean = law.probabilities @ values
    assert mean == pytest.approx(expected @ grid, rel=1e-4)
    variance = law.probabilities @ (values - mean) ** 2
    assert variance == pytest.approx(expected @ (grid - mean) ** 2, rel=1e-2)


@pytest.mark.parametrize("operator", ["volterra", "poisson"])
def test_the_posterior_of_the_number_of_terms_is_exact(operator):
    with localcontext(prec=50):
        law, _, power, squares = cell(operator, "series", 1000)
        evidence = np.cumsum(gains(squares, power) - 1)
        expected = normalised((evidence - evidence.max()).astype(float))
    held = expected[law.values["terms"].astype(int) - 1]
    assert held.sum() > 1 - 1e-5
    assert law.probabilities == pytest.approx(held, abs=1e-5)

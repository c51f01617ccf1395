"""A series of one term, whose posterior SciPy integrates directly."""

import numpy as np
import pytest
from scipy import integrate, stats

from invstore.engine.functions import View
from invstore.engine.noise import Noise
from invstore.engine.solver import solve
from tests.engine.cells import setting

LAWS = {
    "laplace": ("laplace", stats.laplace()),
    "student": ("student", stats.t(3)),
    "cusp": ({"kind": "exponential_power", "q": 0.5}, stats.gennorm(0.5, scale=0.25)),
    "flat": ({"kind": "exponential_power", "q": 8}, stats.gennorm(8, scale=8**0.125)),
}


# The prior dominates; both matter; they conflict; the data dominate.
@pytest.mark.parametrize(
    ("value", "sd"), [(1, 300), (0.3, 0.5), (20, 4), (0.002, 0.001), (1, 1e-7)]
)
@pytest.mark.parametrize("name", LAWS)
def test_one_term_has_the_posterior_of_a_fine_trapezoid_rule(name, value, sd):
    coefficients, law = LAWS[name]
    chosen = setting(
        model="white_noise",
        sigma=sd,
        truth={"kind": "coefficients", "values": [value]},
        prior={"kind": "series", "terms": 1, "coefficients": coefficients},
    )
    datum = value + sd * Noise(f"{chosen.noise_key}/1", np.array([0]), 1).values[0, 0]
    x = np.union1d(datum + sd * np.linspace(-12, 12, 50_001), np.sinh(np.linspace(-6, 6, 50_001)))
    density = law.pdf(x) * stats.norm.pdf(datum, x, sd)
    below = integrate.cumulative_trapezoid(density, x, initial=0)
    evidence, mean = below[-1], np.trapezoid(density * x, x) / below[-1]
    spread = np.sqrt(np.trapezoid(density * (x - mean) ** 2, x) / evidence)

    def mass(centre, radius):
        return np.diff(np.interp([centre - radius, centre + radius], x, below))[0] / evidence

    posterior = solve(chosen, 1, 0)[1]
    got = {key: values[0] for key, values in posterior.metrics(0.95).items()}
    assert got["error"] == pytest.approx(abs(mean - value), abs=2e-4 * spread)
    assert got["spread"] == pytest.approx(spread, rel=5e-4)
    for centre, radius in [(value, got["radius"]), (mean, got["credible_radius"])]:
        assert mass(centre, 0.999 * radius) < 0.95 < mass(centre, 1.001 * radius)

    function = posterior.function()
    factor = np.log(evidence) - stats.norm.logpdf(datum, 0, sd)
    assert function.hyperposterior.log_evidence == pytest.approx(factor, abs=1e-3, rel=1e-9)
    draws = function.draws(View(np.array([0.5])), 2000, np.random.default_rng(0))[:, 0]
    assert stats.kstest(draws, lambda t: np.interp(t, x, below) / evidence).pvalue > 1e-4

"""Every prior on a small grid, against its posterior in observation space."""

import numpy as np
import pytest
from scipy import optimize, stats

from tests.engine.brute import Regression, normalised
from tests.engine.cells import compute

OPERATORS = ["identity", "volterra", "poisson", "heat", "convolution"]


def assert_agrees(prior, data, n, normals, weights, level=0.95, **hyperparameter):
    got = compute(prior=prior, n=n, seeds=[3], level=level, **data.keys)
    moments, mean = data.moments(normals, weights)
    for name, expected in (moments | hyperparameter).items():
        assert got[name][0] == pytest.approx(expected, rel=1e-3), name
    distances = data.distances(normals, weights, [data.truth, mean])
    for name, draws in zip(["radius", "credible_radius"], distances, strict=True):
        assert_quantile(got[name][0], draws, np.full(draws.size, 1 / draws.size), level)


def assert_quantile(radius, draws, weights, level):
    """Within 0.1% of the radius, the mass crosses the level, to four standard errors."""
    margin = 4 * np.sqrt(weights**2 @ ((draws <= radius) - level) ** 2)
    assert weights @ (draws <= radius * 0.999) < level + margin
    assert weights @ (draws <= radius * 1.001) > level - margin


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize(("n", "truth"), [(1, "power"), (6, "lacunary"), (11, "oscillating")])
def test_a_gaussian_posterior_sees_every_alias(operator, n, truth):
    data = Regression(n=n, seed=3, operator=operator, truth=truth, sigma=0.05)
    assert_agrees("gaussian", data, n, [data.normal(data.k**-3)], np.ones(1))


@pytest.mark.parametrize("level", [0.05, 0.5, 0.99])
def test_the_radius_is_right_where_one_weight_dominates(level):
    data = Regression(n=5, seed=3, sigma=10, beta=6)
    normal = data.normal(data.k**-13)
    assert normal.variances[0] > 0.999 * normal.variances.sum()
    assert_agrees({"kind": "gaussian", "smoothness": 6}, data, 5, [normal], np.ones(1), level)


def test_the_scale_follows_its_power_of_n():
    data = Regression(n=16, seed=3)
    prior = {"kind": "gaussian", "scale": 3, "scale_exponent": 0.25}
    assert_agrees(prior, data, 16, [data.normal(36 * data.k**-3)], np.ones(1))


@pytest.mark.parametrize(("operator", "n"), [("identity", 9), ("volterra", 20)])
def test_a_scale_mixture_matches_a_fine_quadrature(operator, n):
    data = Regression(n=n, seed=3, operator=operator, sigma=0.1)
    scales = np.exp(np.linspace(-3, 4, 36))
    normals = [data.normal(scale**2 * data.k**-4) for scale in scales]
    # The density of log τ, where τ^(−1.5) is Gamma with shape 2 and rate 0.5.
    log_prior = stats.gamma(2, scale=2).logpdf(scales**-1.5) - 1.5 * np.log(scales)
    weights = normalised(log_prior + [normal.log_evidence for normal in normals])
    prior = {"kind": "gaussian_mixture", "smoothness": 1.5, "power": 1.5, "shape": 2, "rate": 0.5}
    assert_agrees(prior, data, n, normals, weights, posterior_scale=weights @ scales)


def test_an_adaptive_smoothness_matches_a_fine_quadrature():
    data = Regression(n=12, seed=3, operator="identity", sigma=0.2)
    nodes, shares = np.polynomial.legendre.leggauss(24)
    smoothness = 0.6 + (np.log(12) - 0.6) * (1 + nodes) / 2
    normals = [data.normal(data.k ** (-1 - 2 * a)) for a in smoothness]
    weights = normalised(np.log(shares) - 2 * smoothness + [m.log_evidence for m in normals])
    prior = {"kind": "gaussian_adaptive", "lower": 0.6, "rate": 2}
    assert_agrees(prior, data, 12, normals, weights, posterior_smoothness=weights @ smoothness)


@pytest.mark.parametrize(
    ("prior", "variances", "bounds", "variable"),
    [
        ({"kind": "gaussian_mixture"}, lambda t, k: t**2 * k**-3, (0.01, 10), "posterior_scale"),
        (
            {"kind": "gaussian_adaptive"},
            lambda a, k: k ** (-1 - 2 * a),
            (0.1, 3),
            "posterior_smoothness",
        ),
    ],
)
def test_empirical_bayes_plugs_in_the_maximiser(prior, variances, bounds, variable):
    data = Regression(n=24, seed=3, sigma=0.02)
    best = optimize.minimize_scalar(
        lambda value: -data.normal(variances(value, data.k)).log_evidence, bounds=bounds
    ).x
    normals = [data.normal(variances(best, data.k))]
    assert_agrees(
        prior | {"method": "empirical"}, data, 24, normals, np.ones(1), **{variable: best}
    )


@pytest.mark.parametrize(("n", "operator"), [(3, "identity"), (40, "volterra"), (40, "heat")])
def test_a_gaussian_series_sums_over_its_terms_also_past_n(n, operator):
    data = Regression(n=n, seed=3, operator=operator, sigma=0.05)
    terms = np.arange(1, 30)
    normals = [data.normal(4 / data.k * (data.k <= m)) for m in terms]
    weights = normalised(-0.8 * terms + [normal.log_evidence for normal in normals])
    prior = {"kind": "series", "penalty": 0.8, "scale": 2, "decay": 0.5}
    assert_agrees(prior, data, n, normals, weights, posterior_terms=weights @ terms)


@pytest.mark.parametrize(
    ("coefficients", "law"),
    [
        ("laplace", stats.laplace()),
        ({"kind": "student", "df": 6}, stats.t(6)),
        ({"kind": "exponential_power", "q": 0.7}, stats.gennorm(0.7, scale=0.7 ** (1 / 0.7))),
        ({"kind": "exponential_power", "q": 4}, stats.gennorm(4, scale=4**0.25)),
    ],
)
def test_a_series_of_any_law_matches_weighted_draws_from_its_prior(coefficients, law):
    data, rng = Regression(n=30, seed=3, sigma=1.5), np.random.default_rng(1)
    terms = rng.geometric(1 - np.exp(-1), 300_000).clip(max=10)
    draws = law.rvs((terms.size, 10), random_state=rng) * (np.arange(10) < terms[:, None])
    weights = normalised(-np.sum((draws @ data.matrix[:, :10].T - data.y) ** 2, axis=1) / 4.5)
    prior = {"kind": "series", "coefficients": coefficients}
    got = {k: v[0] for k, v in compute(prior=prior, n=30, seeds=[3], **data.keys).items()}
    mean, rest = weights @ draws, np.sum(data.truth[10:] ** 2)
    to_truth = np.sqrt(np.sum((draws - data.truth[:10]) ** 2, axis=1) + rest)
    to_mean = np.linalg.norm(draws - mean, axis=1)
    for value, samples in [
        (got["posterior_terms"], terms),
        (got["spread"] ** 2, to_mean**2),
        (got["spread"] ** 2 + got["error"] ** 2, to_truth**2),
    ]:
        margin = 4 * np.sqrt(weights**2 @ (samples - value) ** 2)
        assert weights @ samples == pytest.approx(value, abs=margin)
    assert_quantile(got["radius"], to_truth, weights, 0.95)
    assert_quantile(got["credible_radius"], to_mean, weights, 0.95)


@pytest.mark.parametrize("operator", OPERATORS)
def test_galerkin_is_least_squares_on_the_first_terms(operator):
    data = Regression(n=8, seed=3, operator=operator, sigma=0.1)
    miss = -data.truth
    miss[:5] += np.linalg.lstsq(data.matrix[:, :5], data.y)[0]
    got = compute(prior={"kind": "galerkin", "terms": 5}, n=8, seeds=[3], **data.keys)
    assert got.keys() == {"error", "prediction_error"}
    assert got["error"][0] == pytest.approx(np.linalg.norm(miss), rel=1e-4)
    expected = np.linalg.norm(data.matrix @ miss) / np.sqrt(8)
    assert got["prediction_error"][0] == pytest.approx(expected, rel=1e-4)

"""Each prior on a tiny problem, against draws from the prior weighted by their likelihood."""

import numpy as np
import pytest
from scipy import stats

from invstore.engine.counts.binary import BinaryData
from invstore.engine.counts.density import DensityData
from invstore.engine.functions import View
from invstore.engine.noise import Noise
from invstore.engine.norms import L2
from invstore.engine.solver import solve
from invstore.errors import LimitError
from tests.engine.cells import compute, setting
from tests.engine.counts.plain import LINKS, MESH, cosines, density_draws, quantile, series_draws

PRIORS = {
    "gaussian": {"kind": "gaussian", "smoothness": 1.5},
    "mixture": {"kind": "gaussian_mixture", "smoothness": 1.5, "shape": 4, "rate": 4},
    "adaptive": {"kind": "gaussian_adaptive", "lower": 1, "upper": 3},
    "series": {"kind": "series", "scale": 0.5, "penalty": 0.5},
    "laplace": {"kind": "series", "coefficients": "laplace", "scale": 0.5, "penalty": 0.5},
    "histogram": {"kind": "histogram", "penalty": 0.2},
    "kernels": {"kind": "kernel_mixture", "penalty": 0.6},
}
TRUTH = {"kind": "coefficients", "values": [7, 1, -0.5]}
LATENT = cosines(MESH, 3) @ [0, 1, -0.5]
DRAWS, LEVEL = 50_000, 0.8


def weighted(values, truth, weights, hyper, distance):
    weights = weights / weights.sum()
    mean = weights @ values
    to_mean = distance(values, mean)
    return mean, {
        "radius": quantile(distance(values, truth), weights, LEVEL),
        "error": distance(mean, truth),
        "spread": np.sqrt(weights @ to_mean**2),
        "credible_radius": quantile(to_mean, weights, LEVEL),
        "hyper": weights @ hyper,
    }


def l2(f, g):
    return np.sqrt(np.mean((f - g) ** 2, axis=-1))


def assert_agree(posterior, expected, tolerance=0.03):
    got = posterior.metrics(LEVEL)
    got["hyper"] = next((v for name, v in got.items() if name.startswith("posterior_")), 1)
    for name, value in expected.items():
        assert got[name] == pytest.approx(value, rel=tolerance), name


def density_case(name, draws=DRAWS):
    data, posterior = solve(setting(model="density", prior=PRIORS[name], truth=TRUTH), 6, 1)
    x = data.x.repeat(data.counts.astype(int))
    rng = np.random.default_rng(0)
    values, hyper = density_draws(PRIORS[name], np.append(MESH, x), draws, 6, rng)
    truth = 1 + LATENT / (2 * 1.5 * np.sqrt(2))  # The largest |g| is at x = 1.
    densities, likelihood = values[:, : MESH.size], values[:, MESH.size :].prod(axis=1)
    mean, expected = weighted(densities, truth, likelihood, hyper, lambda p, q: l2(p**0.5, q**0.5))
    return posterior, expected | {"prediction_error": l2(mean, truth)}


def binary_case(name, link, draws=DRAWS):
    model = {"kind": "binary", "link": link}
    data, posterior = solve(setting(model=model, prior=PRIORS[name], truth=TRUTH), 8, 1)
    f, hyper = series_draws(PRIORS[name], draws, np.random.default_rng(0))
    rows, psi = cosines((np.arange(8) + 0.5) / 8, f.shape[1]), LINKS[link]
    likelihood = psi((2 * data.successes - 1) * (f @ rows.T)).prod(axis=1)
    truth = np.pad([0, 1, -0.5], (0, f.shape[1] - 3))
    mean, expected = weighted(
        f, truth, likelihood, hyper, lambda a, b: l2(a, b) * len(truth) ** 0.5
    )
    return posterior, expected | {"prediction_error": l2(psi(rows @ mean), psi(rows @ truth))}


@pytest.mark.parametrize("name", ["gaussian", "mixture", "series", "histogram", "kernels"])
def test_a_density_has_the_posterior_of_its_definition(name):
    assert_agree(*density_case(name))


@pytest.mark.parametrize(
    ("name", "link"), [("gaussian", "probit"), ("adaptive", "logistic"), ("laplace", "logistic")]
)
def test_binary_outcomes_have_the_posterior_of_their_definition(name, link):
    assert_agree(*binary_case(name, link))


def fitted(prior, data, seed=0):
    inference = setting(model="density", prior=prior).prior.infer(data, L2())
    return inference.posterior(Noise("test", np.array([seed]), 0)).function()


def calibration_ranks(model, prior, repeats, n=60, at=(0.1, 0.55)):
    """Where a function from the prior ranks among 99 draws given data that it has made."""
    rng, fine, ranks = np.random.default_rng(0), (np.arange(1024) + 0.5) / 1024, []
    for seed in range(repeats):
        if model == "density":
            [truth], _ = density_draws(prior, np.append(at, fine), 1, n, rng)
            x = rng.choice(fine, n, p=truth[2:] / truth[2:].sum())
            data = DensityData.observed(x)
        else:
            [f], _ = series_draws(prior, 1, rng)
            truth = cosines(np.append(at, x := rng.random(n)), f.size) @ f
            data = BinaryData.observed(x, 1.0 * (rng.random(n) < LINKS[model](truth[2:])), model)
        draws = fitted(prior, data, seed).draws(View(np.array(at)), 99, rng)
        # A histogram with one bin is the same in every draw.
        below, ties = (draws < truth[:2] - 1e-9).sum(0), (np.abs(draws - truth[:2]) <= 1e-9).sum(0)
        ranks.append(below + rng.random(2) * (ties + 1))
    return np.array(ranks) / 100


@pytest.mark.parametrize(
    ("model", "name"), [("probit", "gaussian"), ("logistic", "laplace"), ("density", "histogram")]
)
def test_ranks_are_uniform_when_the_truth_comes_from_the_prior(model, name):
    for ranks in calibration_ranks(model, PRIORS[name], 30).T:
        assert stats.kstest(ranks, "uniform").pvalue > 0.005


@pytest.mark.parametrize("prior", ["gaussian", "series"])
def test_separated_labels_give_a_finite_posterior_that_separates_them(prior):
    x = np.linspace(0, 1, 200)
    function = fitted(prior, BinaryData.observed(x, 1.0 * (x > 0.5)))
    chances = function.draws(View(np.array([0.1, 0.9]), True), 500, np.random.default_rng(0))
    assert np.all((chances >= 0) & (chances <= 1))
    assert np.median(chances, axis=0) == pytest.approx([0, 1], abs=0.1)


@pytest.mark.parametrize("prior", ["gaussian", "histogram", "kernel_mixture"])
def test_a_sample_in_one_bin_puts_the_mass_there(prior):
    function = fitted(prior, DensityData.observed(np.linspace(0.30, 0.31, 50)))
    x = (np.arange(4096) + 0.5) / 4096
    mean = function.mean(View(x))
    assert mean.mean() == pytest.approx(1, abs=0.01)
    assert abs(x[mean.argmax()] - 0.305) < 0.03
    assert mean[np.abs(x - 0.305) < 0.1].sum() / x.size > 0.6


def test_one_outcome_moves_the_prior_as_a_skew_normal_law_says():
    prior = {"kind": "series", "terms": 1}
    function = fitted(prior, BinaryData.observed(np.array([0.3]), np.ones(1), "probit"))
    assert function.mean(View(np.array([0.7]))) == pytest.approx(np.pi**-0.5, abs=0.01)


def test_the_excess_risk_is_the_integral_over_the_wrong_side():
    design = {"kind": "random", "a": 2, "b": 3}
    data, posterior = solve(setting(model="binary", design=design, truth=TRUTH), 2000, 0)
    risk = posterior.metrics(0.5)["excess_risk"]
    x = (np.arange(400_000) + 0.5) / 400_000
    truth = cosines(x, 3) @ [0, 1, -0.5]
    series = posterior.function().series
    wrong = (series.basis.combine(x, series.coefficients) > 0) != (truth > 0)
    margin = np.abs(2 * LINKS["logistic"](truth) - 1)
    assert risk == pytest.approx(np.mean(margin * wrong * stats.beta.pdf(x, 2, 3)), rel=2e-3)
    assert np.average(data.x, weights=data.counts) == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize(("model", "basis"), [("density", "legendre"), ("binary", "cosine")])
def test_at_a_huge_n_the_posterior_is_the_normal_law_of_the_information(model, basis):
    n, terms, nothing = 10**11, 40, {"kind": "coefficients", "values": [1]}
    prior = {"kind": "series", "terms": terms, "basis": basis}
    got = compute(model=model, norm="l2", truth=nothing, prior=prior, n=n, seeds=1)
    variance = (terms - 1) / n if model == "density" else 4 * terms / n
    assert got["spread"] == pytest.approx(np.sqrt(variance), rel=0.015)
    assert got["error"] == pytest.approx(np.sqrt(variance), rel=0.4)


@pytest.mark.parametrize("prior", ["gaussian", "histogram", "kernel_mixture"])
def test_a_posterior_follows_its_own_sample_after_another_of_that_size(prior):
    x, sides = np.random.default_rng(0).beta(2, 4, 300), View(np.array([0.3, 0.7]))
    left, right = (fitted(prior, DensityData.observed(own)).mean(sides) for own in (x, 1 - x))
    assert left[0] > 2 * left[1]
    assert left == pytest.approx(right[::-1], rel=0.05)


def test_kernels_mix_without_thinning_at_a_large_n():
    cell = setting(model="density", prior="kernel_mixture", beta=2)
    chains = solve(cell, 10**10, 0)[1].function().chains
    assert chains._steps * chains._thinning <= 2


def test_a_truth_that_needs_too_many_kernels_is_refused_before_any_fit(monkeypatch):
    monkeypatch.delattr("invstore.engine.counts.kernels.approximate")
    with pytest.raises(LimitError, match="2,560 terms"):
        compute(model="density", prior="kernel_mixture", n=10**15, seeds=1)


def test_a_log_density_with_only_its_constant_is_uniform():
    got = compute(
        model="density", norm="l2", prior={"kind": "series", "terms": 1}, truth=TRUTH, n=9, seeds=1
    )
    assert got["spread"] == pytest.approx(0, abs=1e-9)
    assert got["error"] == pytest.approx(l2(LATENT, 0) / (3 * np.sqrt(2)), rel=1e-3)

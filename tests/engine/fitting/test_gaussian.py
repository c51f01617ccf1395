import numpy as np
import pytest
from scipy import special

import invstore
from invstore.engine.fitting import gaussian
from invstore.errors import LimitError

N = 128  # All points are multiples of 1/N, where the infinite sums fold into zeta functions.
RNG = np.random.default_rng(0)
X = np.append([0, N], RNG.integers(0, N, 78)) / N
Y = np.sin(8 * np.pi * X**2) + 0.05 * RNG.standard_normal(X.size)
AT = np.append(X[:10], RNG.integers(0, N, 20) / N)


def kernel(smoothness, x):
    """Σ k^(−1−2·smoothness) e_k(x) e_k(x′) over all cosines of [−½, 1½]."""
    power, period = 1 + 2.0 * smoothness, 4 * N
    folded = period**-power * special.zeta(power, np.arange(1, period + 1) / period)
    waves, i = np.fft.fft(folded).real - 1, np.round(N * (x + 0.5)).astype(int)
    return 1 + waves[np.subtract.outer(i, i)] + waves[np.add.outer(i, i)]


def kriging(orders, scales, sigmas, y):
    """The log evidence, the mean and the second moment, over (smoothness, scale, σ, point)."""
    found = []
    for order in orders:
        covariance, n = kernel(order, np.append(X, AT)), X.size
        values, vectors = np.linalg.eigh(covariance[:n, :n])
        cross, z, squares = covariance[n:, :n] @ vectors, y @ vectors, scales[:, None, None] ** 2
        total = squares * values.clip(min=0) + sigmas[:, None] ** 2
        mean = squares * (z / total) @ cross.T
        variance = squares * covariance.diagonal()[n:] - squares**2 / total @ cross.T**2
        log = -(z**2 / total + np.log(2 * np.pi * total)).sum(axis=-1) / 2
        found.append((log, mean, variance + mean**2))
    return map(np.array, zip(*found, strict=True))


def cells(low, high, count):
    """Midpoints in the logarithm, and the logarithm of their spacing."""
    step = np.log(high / low) / count
    return low * np.exp(step * (np.arange(count) + 0.5)), np.log(step)


@pytest.mark.parametrize(
    "prior",
    [
        {"kind": "gaussian"},
        {"kind": "gaussian", "smoothness": 0.5},
        {"kind": "gaussian_mixture"},
        {"kind": "gaussian_adaptive"},
        {"kind": "gaussian_adaptive", "scale": 10},
    ],
    ids=str,
)
def test_a_named_prior_has_the_posterior_of_all_its_terms(prior):
    default, is_free = invstore.fit(X, Y), "scale" not in prior
    pilot, level = default.predict((np.arange(1000) + 0.5) / 1000), Y.mean() * is_free
    size = float(np.sqrt(((pilot["mean"] - level) ** 2 + pilot["sd"] ** 2).mean()))
    sigmas, log_prior = cells(default.summary()["posterior_sigma"] / 5, 0.3, 50)
    orders, factors = np.array([prior.get("smoothness", 1)]), np.ones(1)
    if prior["kind"] == "gaussian_adaptive":
        orders, step = cells(0.1, np.log(X.size), 50 if is_free else 250)
        density = orders * np.exp(-orders) / (np.exp(-0.1) - 1 / X.size)
        log_prior = log_prior + step + np.log(density)[:, None, None]
    if is_free:
        factors, step = cells(0.1, 1e5, 120)
        normal = np.exp(-(np.log(factors) ** 2) / 50) / np.sqrt(50 * np.pi)
        density = 2 * np.exp(-(factors**-2)) / factors**2 if "mixture" in prior["kind"] else normal
        log_prior = log_prior + step + np.log(density)[:, None]
    logs, means, squares = kriging(orders, factors * prior.get("scale", size), sigmas, Y - level)
    evidence = special.logsumexp(logs + log_prior)
    weights = np.exp(logs + log_prior - evidence)
    mean = np.tensordot(weights, means, 3)
    sd = np.sqrt(np.tensordot(weights, squares, 3) - mean**2)

    posterior = invstore.fit(X, Y, prior=prior)
    band, law = posterior.predict(AT), posterior.hyperparameters
    assert (band["mean"].values - level - mean) / sd == pytest.approx(0, abs=0.01)
    assert band["sd"].values == pytest.approx(sd, rel=0.01)
    assert law["sigma"] @ law["probability"] == pytest.approx(np.sum(weights @ sigmas), rel=0.01)
    assert law["log_evidence"] == pytest.approx(evidence, abs=0.02)
    assert posterior.sample(400, AT).values.std(0) / sd == pytest.approx(1, abs=0.2)


def test_an_adaptive_prior_without_a_scale_does_not_take_the_noise_for_roughness():
    law = invstore.fit(X, Y, prior="gaussian_adaptive").hyperparameters
    assert law["sigma"] @ law["probability"] == pytest.approx(0.05, rel=0.2)


def test_empirical_bayes_takes_the_smoothness_with_the_greatest_evidence():
    orders = np.linspace(0.3, 0.8, 251)
    logs = next(kriging(orders, np.ones(1), np.array([0.05]), Y)).ravel()
    prior = {"kind": "gaussian_adaptive", "method": "empirical", "scale": 1}
    law = invstore.fit(X, Y, prior=prior, sigma=0.05).hyperparameters
    assert law["smoothness"].item() == pytest.approx(orders[logs.argmax()], abs=0.002)


def test_a_prior_too_rough_for_the_terms_allowed_is_refused(monkeypatch):
    monkeypatch.setattr(gaussian, "MOST_TERMS", 256)
    with pytest.raises(LimitError, match="more than 256 terms of the prior matter"):
        invstore.fit(X, Y, prior={"kind": "gaussian", "smoothness": 0.3})


def test_data_without_noise_are_reproduced():
    band = invstore.fit(X, np.sin(5 * X), prior="gaussian_adaptive").predict(AT)
    assert band["mean"].values == pytest.approx(np.sin(5 * AT), abs=1e-4)


def test_the_sd_at_an_end_has_all_the_growth_of_the_polynomials():
    prior = {"kind": "gaussian", "smoothness": 0.75, "scale": 1, "basis": "legendre"}
    posterior = invstore.fit([0.5], [0], sigma=1e6, domain=(0, 1), prior=prior)
    variance = 2 * special.zeta(1.5) - special.zeta(2.5)  # Σ (2k − 1) k^(−5/2).
    assert posterior.predict(1)["sd"].item() == pytest.approx(np.sqrt(variance), rel=2e-3)

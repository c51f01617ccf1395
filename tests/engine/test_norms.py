"""Whole cells in each norm, design and basis against a posterior in observation space."""

import numpy as np
import pytest
from scipy import special

from invstore.engine.arrays import first
from invstore.engine.noise import Noise
from invstore.engine.solver import solve
from tests.engine.cells import compute, setting

TERMS = 512
DB4 = {"kind": "wavelet", "name": "db4"}
SKEWED = {"kind": "random", "a": 2, "b": 0.7}


def seen_by(norm, given, x, system):
    """Rows with which the norm is Euclidean, for the basis and for the operator's own."""
    own, k = given.operator.basis, first(TERMS)
    if norm["kind"] == "sobolev":
        t, weights = special.roots_legendre(2048)
        weights = (1.0 * k[:, None]) ** norm["order"] * (own.values((1 + t) / 2, k).T * weights / 2)
        return weights @ system.values((1 + t) / 2, k), np.diag(k ** (1.0 * norm["order"]))
    roots = len(x) ** -0.5
    if norm["kind"] == "point":
        x, roots = np.array(norm["at"], float).reshape(1, *x.shape[1:]), 1
    if norm["kind"] == "design":
        a, b = given.design.law
        t, weights = special.roots_jacobi(1024, b - 1, a - 1)
        x, roots = (1 + t) / 2, np.sqrt(weights / weights.sum())[:, None]
    return roots * system.values(x, k), roots * own.values(x, k)


@pytest.mark.parametrize(
    ("operator", "basis", "design", "norm"),
    [
        ("volterra", "eigen", SKEWED, {"kind": "design"}),
        ("volterra", "legendre", "gauss", {"kind": "design"}),
        ("convolution", DB4, SKEWED, {"kind": "sobolev", "order": 0.5}),
        ("poisson", "cosine", "gauss", {"kind": "sobolev", "order": -1}),
        ("abel", DB4, "random", {"kind": "empirical"}),
        ("identity", "chebyshev", "gauss", {"kind": "point", "at": 1}),
        ("volterra", DB4, "random", {"kind": "point", "at": 0.3}),
        ("radon", "eigen", "random", {"kind": "point", "at": [[0.3, -0.2]]}),
        ({"kind": "convolution", "dim": 2}, "legendre", "gauss", {"kind": "empirical"}),
    ],
)
def test_a_cell_is_the_posterior_in_observation_space(operator, basis, design, norm):
    prior = {"kind": "gaussian", "smoothness": 2.5, "basis": basis}
    given = setting(operator=operator, prior=prior, design=design, norm=norm, beta=3, sigma=0.1)
    data, estimate = solve(given, 49, seed=1)
    found, x = estimate.metrics(0.95), data.sample.points(given.operator)
    system, k, d = given.prior.system(given.operator), first(TERMS), given.operator.dimension
    images, variances = given.operator.image(system, x, TERMS), k ** (-1 - 5 / d)
    truth = k ** (-0.5 - 3 / d)
    signal = given.operator.image(given.operator.basis, x, TERMS) @ truth
    y = signal + 0.1 * Noise(f"{given.noise_key}/49", np.array([1]), 49).values[0]
    gain = np.linalg.solve(images * variances @ images.T + 0.01 * np.eye(49), images * variances).T
    rows, own = seen_by(norm, given, x, system)
    spread = np.sum(rows**2 * variances) - np.sum((rows @ gain) * (rows * variances @ images.T))
    error = np.linalg.norm(rows @ gain @ y - own @ truth)
    assert found["spread"] == pytest.approx(np.sqrt(spread), rel=1e-3)
    assert found["error"] == pytest.approx(error, abs=1e-3 * np.sqrt(spread + error**2))
    expected = np.sqrt(np.mean((images @ gain @ y - signal) ** 2))
    assert found["prediction_error"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"operator": "volterra", "n": 30},
        {"operator": "convolution", "n": 10**10, "norm": {"kind": "sobolev", "order": 0.5}},
        {"operator": "volterra", "n": 7, "norm": {"kind": "point", "at": 0}},
        {"operator": "convolution", "n": 10**7, "norm": {"kind": "point", "at": 0.3}},
        {"operator": "radon", "model": "white_noise", "n": 10**5},
        {"operator": {"kind": "convolution", "dim": 2}, "n": 1000**2},
    ],
)
@pytest.mark.parametrize("kind", ["gaussian", "gaussian_mixture"])
def test_the_dense_and_the_decoupled_path_agree(keys, kind, monkeypatch):
    keys = keys | {"prior": {"kind": kind, "smoothness": 2}, "beta": 2, "seeds": 5}
    decoupled = compute(**keys)
    monkeypatch.setattr("invstore.engine.observations.Spectral.decoupled", lambda *_: None)
    for name, values in compute(**keys).items():
        # The error at a point may be as small as it likes, so it is held to the spread.
        margin = 1e-3 * decoupled["spread"].min() * (name == "error" and "at" in str(keys))
        assert values == pytest.approx(decoupled[name], rel=1e-3, abs=margin), name


def test_a_random_design_is_drawn_anew_for_each_seed_and_shared_by_priors():
    def points(seed, **keys):
        given = setting(design={"kind": "random", "a": 3}, beta=2, **keys)
        return solve(given, 2000, seed)[0].sample.points(given.operator)

    prior = {"kind": "gaussian", "smoothness": 3}
    x = points(0, prior=prior)
    assert x.mean() == pytest.approx(3 / 4, abs=0.015)
    assert np.array_equal(x, points(0, prior=prior | {"basis": "legendre"}, operator="volterra"))
    assert not np.isin(x, points(1, prior=prior)).any()


@pytest.mark.parametrize("smoothness", [0.2, 0.5])
def test_the_later_terms_of_a_spread_follow_lengths_that_grow_as_a_logarithm(smoothness):
    """For Chebyshev's U_j, the mean square on the interval is 1 + 1/3 + … + 1/(2j + 1)."""
    power, k = 1 + 2 * smoothness, np.arange(1.0, 10**6)
    end = k[-1] + 0.5
    lengths = np.cumsum(1 / (2 * k - 1))
    rest = end ** (1 - power) / (power - 1) * (lengths[-1] + 1 / (2 * (power - 1)))
    basis = {"kind": "jacobi", "a": 0.5, "b": 0.5}
    prior = {"kind": "gaussian", "smoothness": smoothness, "basis": basis}
    got = compute(model="white_noise", operator="heat", prior=prior, sigma=1e6, n=1, seeds=1)
    assert got["spread"] == pytest.approx(np.sqrt(lengths @ k**-power + rest), rel=1e-3)

"""The norms on a mesh, against Gaussian posteriors drawn on a far finer one."""

import numpy as np
import pytest
from scipy import fft, special

from invstore.engine.noise import Noise
from invstore.engine.solver import solve
from invstore.errors import InputError, LimitError
from tests.engine.cells import compute, setting


def at_nodes(coefficients):
    """Σ c_k φ_k(j/N) for j = 0…N, from N + 1 coefficients of the cosines."""
    scaled = coefficients * 0.5**0.5
    scaled[..., [0, -1]] *= 2**0.5, 2
    return fft.dct(scaled, 1)


def brute(keys, n, truth, cusp, terms, draws, level):
    """White noise under the identity. `cusp` is f0(0), where the series converges slowly."""
    cell, k = setting(**keys), np.arange(1.0, terms + 2)
    noise = Noise(f"{cell.noise_key}/{n}", np.arange(1), k.size).values[0]
    ratio = n * k ** (-1 - 2 * cell.prior.smoothness)
    mean, sd = ratio / (1 + ratio) * (truth(k) + noise / n**0.5), (ratio / (1 + ratio) / n) ** 0.5
    miss = at_nodes(mean - truth(k))
    miss[0] = at_nodes(mean)[0] - cusp
    norm = np.max if keys["norm"] == "sup" else np.mean
    rng, found = np.random.default_rng(0), []
    for _ in range(draws // 20):
        values = at_nodes(sd.astype(np.float32) * rng.standard_normal((20, k.size), np.float32))
        found.append([norm(np.abs(values + miss), axis=1), norm(np.abs(values), axis=1)])
    to_truth, to_mean = np.hstack(found)
    return {
        "error": norm(np.abs(miss)),
        "radius": np.quantile(to_truth, level),
        "credible_radius": np.quantile(to_mean, level),
        "spread": np.sqrt(np.mean(to_mean**2.0)),
    }


def power_case(norm, smoothness, beta, n=3000, terms=2**14, draws=3000, level=0.5):
    prior = {"kind": "gaussian", "smoothness": smoothness}
    keys = {"model": "white_noise", "norm": norm, "beta": beta, "prior": prior}
    cusp = 1 + 2**0.5 * (special.zeta(beta + 0.5) - 1)
    expected = brute(keys, n, lambda k: k ** (-beta - 0.5), cusp, terms, draws, level)
    return compute(n=n, seeds=1, level=level, **keys), expected


@pytest.mark.parametrize(
    ("norm", "smoothness", "beta"), [("sup", 0.9, 3), ("sup", 2, 0.6), ("l1", 1, 1)]
)
def test_a_norm_sees_the_rough_tail_and_the_cusp(norm, smoothness, beta):
    got, expected = power_case(norm, smoothness, beta)
    for name, value in expected.items():
        assert got[name] == pytest.approx(value, rel=0.015), name


@pytest.mark.parametrize("truth", ["power", "oscillating", "lacunary"])
@pytest.mark.parametrize("beta", [0.6, 2])
def test_the_mesh_integrates_the_error_as_parseval_does(truth, beta):
    cell = setting(model="white_noise", prior="galerkin", truth=truth, beta=beta)
    data, estimate = solve(cell, 10**5, 0)
    ruler = cell.norm.ruler(estimate.function(), data, np.random.default_rng(0))
    assert ruler.error == pytest.approx(estimate.metrics(0.5)["error"], rel=0.007)


def test_the_supremum_finds_a_cusp_between_the_nodes():
    """Under `poisson`, the terms sin k·sin(kπx) of `oscillating` pile up at x = 1/π."""
    prior = {"kind": "galerkin", "terms": 20}
    keys = {"model": "white_noise", "operator": "poisson", "truth": "oscillating", "sigma": 1e-12}
    got = compute(n=1, seeds=1, norm="sup", prior=prior, beta=0.8, **keys)
    k = np.arange(21.0, 10**6)
    expected = (special.zeta(1.3, 21) - np.sum(k**-1.3 * np.cos(2 * k))) / 2**0.5
    assert got.keys() == {"error", "prediction_error"}
    assert got["error"] == pytest.approx(expected, rel=0.01)


def test_the_supremum_of_two_dimensional_draws_is_that_on_a_fine_mesh():
    keys = {"operator": {"kind": "identity", "dim": 2}, "prior": {"kind": "series", "terms": 4}}
    truth = {"kind": "coefficients", "values": [0]}
    got = compute(model="white_noise", norm="sup", truth=truth, n=99, seeds=1, level=0.5, **keys)
    # The functions 1, √2 cos πx, √2 cos πy and their product are largest at a corner.
    corners = np.kron(*[[[1, 2**0.5], [1, -(2**0.5)]]] * 2)
    draws = np.random.default_rng(0).normal(0, 0.1, (10**5, 4)) @ corners.T
    assert got["credible_radius"] == pytest.approx(np.median(np.abs(draws).max(axis=1)), rel=0.015)


def test_draws_that_are_too_rough_for_a_supremum_fail_the_cell():
    prior = {"kind": "gaussian", "smoothness": 0.1}
    with pytest.raises(LimitError, match="too rough"):
        compute(model="white_noise", norm="sup", prior=prior, n=10, seeds=1, beta=2)


ZERO = {"kind": "coefficients", "values": [0]}


def test_the_supremum_of_polynomials_sees_their_short_waves_at_the_ends():
    k, x = np.arange(1.0, 513), np.cos(np.linspace(0, np.pi, 2049))
    values = np.polynomial.legendre.legvander(x, k.size - 1) * np.sqrt(2 * k - 1)
    sds = (k**4 + 10**4) ** -0.5
    draws = (np.random.default_rng(0).standard_normal((10**4, k.size)) * sds) @ values.T
    prior = {"kind": "gaussian", "smoothness": 1.5, "basis": "legendre"}
    got = compute(
        model="white_noise", norm="sup", truth=ZERO, prior=prior, n=10**4, seeds=1, level=0.5
    )
    assert got["credible_radius"] == pytest.approx(np.median(np.abs(draws).max(axis=1)), rel=0.015)


@pytest.mark.parametrize(
    ("keys", "basis", "needed"),
    [
        # P_k(1) = 1, so that the orthonormal polynomial is √(2k + 1) there.
        ({"norm": "sup"}, "legendre", 0.5),
        ({"norm": {"kind": "point", "at": 1}}, {"kind": "jacobi", "a": 1, "b": 0}, 1.5),
        ({"norm": {"kind": "point", "at": 0}}, {"kind": "jacobi", "a": 1, "b": 0}, 0.5),
        ({"norm": "design", "design": "gauss"}, {"kind": "jacobi", "a": 1, "b": 0}, 1),
        ({"norm": "sup", "operator": "radon"}, "eigen", 0.5),
    ],
)
def test_draws_must_be_smooth_enough_to_outweigh_their_peaks(keys, basis, needed):
    prior = {"kind": "gaussian", "smoothness": needed, "basis": basis}
    with pytest.raises(InputError, match="draws are infinite"):
        setting(prior=prior, beta=3, **keys)
    assert not setting(prior=prior | {"smoothness": needed + 0.01}, beta=3, **keys).unmet()


@pytest.mark.parametrize("norm", ["sup", "l1"])
def test_a_mixture_drawn_piece_by_piece_is_the_mixture(norm):
    """Data this noisy leave the prior as it is, whose scale² is 1/Gamma(3, 1)."""
    rng, k = np.random.default_rng(0), np.arange(1.0, 130)
    scales = rng.gamma(3, size=(10**5, 1)) ** -0.5
    values = np.abs(at_nodes(scales * k**-2.5 * rng.standard_normal((scales.size, k.size))))
    expected = values.max(axis=1) if norm == "sup" else np.trapezoid(values, dx=1 / 128)
    prior = {"kind": "gaussian_mixture", "smoothness": 2, "shape": 3}
    keys = {"model": "white_noise", "truth": ZERO, "sigma": 1e6, "level": 0.9}
    got = compute(norm=norm, prior=prior, n=1, seeds=4, **keys)
    assert got["credible_radius"].mean() == pytest.approx(np.quantile(expected, 0.9), rel=0.01)
    assert got["spread"].mean() == pytest.approx(np.sqrt(np.mean(expected**2)), rel=0.01)


def test_the_supremum_finds_the_cusp_in_a_corner_of_the_square():
    """There the terms of `power` past the fourth are 2k^(−3/2), less for those on an axis."""
    keys = {"operator": {"kind": "identity", "dim": 2}, "prior": {"kind": "galerkin", "terms": 4}}
    got = compute(model="white_noise", norm="sup", beta=2, sigma=1e-12, n=10**6, seeds=1, **keys)
    i, j = np.indices((1200, 1200)).reshape(2, -1)
    order = np.argsort(i**2 + j**2, stable=True)[4 : 10**6]
    heights = np.sqrt(2.0) ** (np.sign(i) + np.sign(j))[order]
    expected = heights @ np.arange(5.0, 10**6 + 1) ** -1.5 + 2 * special.zeta(1.5, 10**6 + 1)
    assert got["error"] == pytest.approx(expected, rel=0.005)

"""Likelihoods and gauges against sums over the points and against quadrature."""

import numpy as np
import pytest

from invstore.engine.arrays import first
from invstore.engine.noise import Noise
from invstore.engine.observations import Points, Scattered, reduction, scattered
from invstore.engine.observations.spectral import Lattice
from invstore.engine.operators import Heat, Volterra
from invstore.engine.quadrature import mesh
from invstore.engine.sequences.coefficients import ZERO
from tests.engine import definitions
from tests.engine.cells import setting

HAAR, DB4 = ({"kind": "wavelet", "name": name} for name in ("haar", "db4"))
PLANE = {"kind": "convolution", "dim": 2}
MATRIX = {"kind": "matrix", "values": definitions.MATRIX.tolist()}


def simulated(n, basis="eigen", **keys):
    given = setting(prior={"kind": "gaussian", "smoothness": 3, "basis": basis}, **keys)
    data = given.model.simulate(given, n, np.random.default_rng(0))
    return given, data, given.prior.system(given.operator)


def squared(rows, target, rest, f):
    return np.sum((rows @ f - target) ** 2) + rest


def best_and_other(rows, target):
    """The best fit, whose miss is the hardest to get right, and another near it."""
    best = np.linalg.lstsq(rows, target, rcond=1e-6)[0]
    return best, best + 0.01 * np.random.default_rng(1).normal(size=best.size)


@pytest.mark.parametrize(
    ("operator", "basis", "n"),
    [
        *((operator, "eigen", 13) for operator in ("identity", "volterra", "poisson", "heat")),
        ("convolution", "eigen", 12),
        ("convolution", DB4, 133),
        ("identity", HAAR, 133),
        ("identity", "legendre", 133),
        ("volterra", HAAR, 100),
        ("volterra", "chebyshev", 20_000),
        ("poisson", "fourier", 50),
        ("heat", DB4, 50),
        ({"kind": "convolution", "gamma": 0.2}, "cosine", 100),
        (PLANE, "eigen", 16),
        (PLANE, DB4, 144),
        ({"kind": "identity", "dim": 3}, "eigen", 64),
        ("radon", "eigen", 100),
        ("abel", "legendre", 70_000),
        (MATRIX, "fourier", 31),
    ],
)
def test_the_likelihood_on_a_grid_is_the_sum_over_its_points(operator, basis, n):
    given, data, system = simulated(n, basis, operator=operator, beta=2.5, sigma=0.05)
    linear, x = data.likelihood(system, 32), data.sample.points(given.operator)
    images, signal = given.operator.image(system, x, 32), data.truth_image(x, 1e-4)
    for f in best_and_other(images, signal):
        expected = np.mean((images @ f - signal) ** 2)
        found = squared(linear.matrix, linear.signal, linear.rest, f)
        assert found == pytest.approx(expected, rel=2e-3, abs=1e-8 * (len(x.shape) > 1) + 1e-15)


@pytest.mark.parametrize("basis", [HAAR, DB4, "legendre", "chebyshev", "fourier"])
@pytest.mark.parametrize(
    ("operator", "beta"), [("identity", 0.6), ("volterra", 1), ("convolution", 1), ("abel", 1)]
)
def test_white_noise_and_l2_are_integrals(operator, basis, beta):
    given, data, system = simulated(10**6, basis, operator=operator, beta=beta, model="white_noise")
    linear, gauge = data.likelihood(system, 32), given.norm.gauge(data, system, 32)
    x, roots = mesh(2048).x, np.sqrt(mesh(2048).weights)
    for found, rows, target in [
        (
            (linear.matrix, linear.signal, linear.rest),
            given.operator.image(system, x, 32),
            data.truth_image(x, 1e-6),
        ),
        ((gauge.rows, gauge.truth, gauge.rest), system.values(x, first(32)), data.truth_values(x)),
    ]:
        rows, target = roots[:, None] * rows, roots * target
        for f in best_and_other(rows, target):
            assert squared(*found, f) == pytest.approx(squared(rows, target, 0, f), rel=1e-3)


@pytest.mark.parametrize(
    ("operator", "basis", "n"),
    [("volterra", DB4, 40), ("identity", HAAR, 40), ("heat", "legendre", 40), (PLANE, HAAR, 36)],
)
def test_every_basis_projects_the_same_observations(operator, basis, n):
    given, data, system = simulated(n, basis, operator=operator, beta=2)
    x, noise = data.sample.points(given.operator), Noise("key", np.arange(3), 2048)
    own = data.likelihood(given.operator.basis, 128)
    # The scores of the own basis give the observations back, through its ψ_k alone.
    kappa = given.operator.singular_values(1.0 * first(128))
    seen = kappa > 1e-150
    scores = (own.project(noise) @ own.matrix)[:, seen] / kappa[seen]
    z = np.linalg.lstsq(given.operator.image_basis.values(x, first(128))[:, seen].T, scores.T)[0]
    other = data.likelihood(system, 16)
    expected = z.T @ given.operator.image(system, x, 16)
    assert other.project(noise) @ other.matrix == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"basis": HAAR, "model": "white_noise"},
        {"basis": "legendre", "model": "white_noise", "operator": "abel"},
        {"basis": HAAR},
    ],
)
def test_projected_noise_is_white(keys):
    _, data, system = simulated(5000, beta=2, **keys)
    linear = data.likelihood(system, 128)
    z = linear.project(Noise("key", np.arange(1000), linear.width))
    assert z[:, 64:].var() == pytest.approx(1, abs=0.017)
    assert np.abs(z.T @ z / 1000 - np.eye(128)).max() < 0.2


def test_a_fine_lattice_is_nearly_its_weyl_approximation():
    given, data, system = simulated(300**2, operator=PLANE, beta=1.5)
    aliasing = system.aliasing(300)
    exact = Lattice(**vars(data) | {"aliasing": aliasing}).likelihood(system, 64)
    assert data.decoupled(system)
    linear = data.likelihood(system, 64)
    assert linear.signal == pytest.approx(exact.signal, abs=1e-3 * linear.noise_sd)
    assert linear.rest == pytest.approx(exact.rest, abs=data.tolerance**2)
    assert given.operator.stepped_ranks <= data.decoupled(system).least_head


@pytest.mark.parametrize("operator", [Volterra(), Heat()], ids=repr)
@pytest.mark.parametrize("kept", [2**24, 0], ids=["kept", "in blocks"])
def test_a_users_data_give_weighted_least_squares(operator, kept, monkeypatch):
    monkeypatch.setattr(scattered, "KEPT", kept)
    monkeypatch.setattr(reduction, "KEPT", kept)
    monkeypatch.setattr(reduction, "_BLOCK", 2**10)
    rng = np.random.default_rng(kept)
    x = rng.choice(rng.random(12 if operator == Heat() else 200), 300)
    y, sd = rng.normal(size=300), rng.uniform(0.1, 2, 300)
    points, sigma = Points(x, sd**-2 / np.sum(sd**-2)), np.mean(sd**-2) ** -0.5
    data = Scattered(operator=operator, truth=ZERO, beta=1, n=300, sigma=sigma, points=points, y=y)
    linear = data.likelihood(operator.basis, 16)
    f = rng.normal(size=16)
    expected = np.sum(((operator.image(operator.basis, x, 16) @ f - y) / sd) ** 2)
    observed = linear.observe(Noise("key", np.arange(1), linear.width))[0]
    found = squared(linear.matrix, observed, linear.rest, f) / linear.noise_sd**2
    assert found == pytest.approx(expected, rel=1e-10)


def test_the_rest_is_not_lost_at_the_largest_n():
    values = [1, 0.5, 0.25, *[0] * 96, 1e-9]
    truth = {"kind": "coefficients", "values": values}
    _, data, system = simulated(10**15, "legendre", truth=truth, model="white_noise")
    assert data.likelihood(system, 32).rest == pytest.approx(1e-18, rel=0.3)

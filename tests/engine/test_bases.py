"""Bases against other libraries' values, and their fast sums against direct ones."""

import numpy as np
import pytest
import pywt
from scipy import special

from invstore.engine.arrays import first
from invstore.engine.bases.basis import System
from invstore.engine.bases.disc import Sinogram, Zernike
from invstore.engine.bases.overlap import overlap
from invstore.engine.bases.polynomials import LEGENDRE, Polynomials
from invstore.engine.bases.tensor import Tensor
from invstore.engine.bases.trigonometric import Cosine, Fourier, QuarterCosine, QuarterSine, Sine
from invstore.engine.bases.wavelets import Daubechies
from invstore.engine.domains import Chords, Cube, Disc
from invstore.engine.quadrature import beta_rule, gauss_nodes
from invstore.engine.sequences.coefficients import Wave
from invstore.engine.truths import Lacunary, Oscillating, Power

X = np.random.default_rng(0).random(600)


@pytest.mark.parametrize("moments", [2, 4, 10])
def test_a_wavelet_away_from_the_ends_is_that_of_pywavelets(moments):
    _, psi, t = pywt.Wavelet(f"db{moments}").wavefun(level=15)
    expected = 2**2.5 * np.interp(32 * X - 16 + moments - 1, t, psi, left=0, right=0)
    found = Daubechies(moments).values(X, np.array([32 + 16 + 1]))[:, 0]
    assert np.sqrt(np.mean((found - expected) ** 2)) < 1e-3


def test_wavelets_have_the_published_sobolev_exponents():
    found = [Daubechies(moments).regularity for moments in (1, 2, 3, 4, 5)]
    assert found == pytest.approx([0.5, 1, 1.415, 1.775, 2.096], abs=2e-3)


@pytest.mark.parametrize(("a", "b"), [(0, 0), (-0.5, -0.5), (2, -0.7)])
def test_polynomials_are_jacobis_and_orthonormal_under_their_weight(a, b):
    t, weights = special.roots_jacobi(40, a, b)
    expected = special.eval_jacobi(np.arange(30), a, b, t[:, None])
    expected /= np.sqrt(weights @ expected**2 / weights.sum())
    assert Polynomials(a, b).values((1 + t) / 2, first(30)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("frame", [Cosine(), Sine(), QuarterSine(), Fourier()], ids=str)
def test_fast_sums_of_waves_are_the_direct_ones(frame):
    c = np.random.default_rng(1).normal(size=(2001, 2))
    assert frame.combine(X, c) == pytest.approx(System.combine(frame, X, c), abs=1e-8)
    direct = System.correlate(frame, X, c[:600], 2001)
    assert frame.correlate(X, c[:600], 2001) == pytest.approx(direct, abs=1e-8)


@pytest.mark.parametrize("system", [Sine(), Daubechies(1), Daubechies(5), Polynomials(1, 0)])
def test_closed_transforms_are_those_of_quadrature(system):
    for frame in (QuarterCosine(), Fourier()):
        expected = System.expand(frame, system, 2048, 40)[:400]
        assert frame.expand(system, 400, 40) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("system", [Daubechies(1), LEGENDRE])
def test_the_far_coordinates_complete_the_near_ones(system):
    shared = overlap(Sine(), system, 64)
    whole = np.vstack([shared.near, shared.far])
    assert np.abs(shared.near.T @ shared.near - np.eye(64)).max() > 1e-3
    assert whole.T @ whole == pytest.approx(np.eye(64), abs=1e-8)


@pytest.mark.parametrize("axis", [Cosine(), Fourier()])
@pytest.mark.parametrize("dimension", [2, 3])
def test_weyls_law_continues_the_frequencies(axis, dimension):
    system, k = Tensor(axis, dimension), np.arange(2.0**16 - 99, 2.0**16 + 3000)
    exact = np.linalg.norm(axis.frequency(system.indices(k)), axis=0)
    assert (np.diff(exact) >= 0).all()
    assert system.frequency(k) == pytest.approx(exact, rel=2e-3)


def test_a_series_is_summed_at_and_beside_its_cusp():
    # Σ k^(−s) cos kθ = Γ(1 − s) sin(πs/2) θ^(s−1) + ζ(s) + O(θ²), and here s = 1.1.
    theta = np.pi * np.array([0, 1e-13, 1e-9, 1e-6, 1e-4])
    cusp = special.gamma(-0.1) * np.sin(0.55 * np.pi) * theta**0.1 + special.zeta(1.1)
    f = Wave(lambda k: (k > 1) * np.maximum(k - 1, 1) ** -1.1)
    found = Cosine().series(theta / np.pi, f, np.ones_like, 0)
    assert found == pytest.approx(np.sqrt(2) * cusp, rel=1e-6)


@pytest.mark.parametrize("truth", [Power(), Oscillating(), Lacunary()], ids=repr)
@pytest.mark.parametrize("frame", [Cosine(), QuarterSine(), Fourier()], ids=str)
def test_a_series_is_the_limit_of_its_partial_sums(frame, truth):
    x, f = np.array([0, 1e-3, 1 / np.pi, 0.5, 0.9999, 1]), truth.coefficients(2, 1)
    expected = frame.values(x, first(2**16)) @ f(first(2**16))
    assert frame.series(x, f, np.ones_like, 0) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("count", [7, 300, 301])
def test_gauss_nodes_are_legendres_zeros(count):
    expected = (1 + special.roots_legendre(count)[0]) / 2
    assert gauss_nodes(count) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.5), (2, 30)])
def test_the_beta_rule_has_the_laws_moments(a, b):
    x, weights = beta_rule(a, b, 16, 1)
    assert weights @ x**3 == pytest.approx(special.beta(a + 3, b) / special.beta(a, b))
    x, weights = beta_rule(a, b, 32, 2)
    assert weights @ x.prod(axis=1) == pytest.approx((a / (a + b)) ** 2, rel=1e-3)


def test_zernikes_functions_are_powers_times_jacobi_polynomials():
    r, theta = X[:50], 7 * X[50:100]
    x = r[:, None] * np.stack([np.cos(theta), np.sin(theta)], axis=1)
    for m, order in [(2, 0), (5, 3), (400, 2), (700, 300)]:
        radial = r**order * special.eval_jacobi((m - order) // 2, 0, order, 2 * r * r - 1)
        expected = np.sqrt((m + 1) * (1 + (order > 0))) * radial * np.cos(order * theta)
        rank = m * (m + 1) // 2 + max(order, 1)
        assert Zernike().values(x, np.array([1, rank]))[:, 1] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("on_lattice", [True, False])
@pytest.mark.parametrize(
    ("system", "domain"),
    [
        (Fourier(), Cube()),
        (QuarterSine(), Cube()),
        (Tensor(Cosine(), 2), Cube(2)),
        (Tensor(LEGENDRE, 3), Cube(3)),
        (Sinogram(), Chords()),
        (Zernike(), Disc()),
    ],
    ids=str,
)
def test_a_systems_own_sums_are_those_of_its_values(system, domain, on_lattice):
    rng, d = np.random.default_rng(2), domain.dimension
    scattered = domain.place(rng.random((4096, d) if d > 1 else 4096))
    x = domain.lattice(rng.random(2 ** (12 // d))) if on_lattice else scattered
    values, weights = system.values(x, first(300)), rng.dirichlet(np.ones(4096))
    for c in rng.normal(size=300), rng.normal(size=(300, 2)):
        assert system.combine(x, c) == pytest.approx(values @ c, abs=1e-7)
    assert system.correlate(x, weights, 300) == pytest.approx(weights @ values, abs=1e-10)
    for own in weights, np.full(4096, 1 / 4096):
        assert np.abs(system.products(x, own, 300) - values.T * own @ values).max() < 1e-9

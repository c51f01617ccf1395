"""The paper's devices against closed forms, and the saddlepoint against χ² laws."""

import numpy as np
import pytest
from scipy import special, stats

from invstore import InputError
from invstore.engine.arrays import first
from invstore.engine.bases.polynomials import LEGENDRE
from invstore.engine.bases.trigonometric import Fourier
from invstore.engine.operators import Convolution, Identity, Radon, Volterra
from invstore.engine.quadrature import gauss_nodes
from invstore.theory import saddlepoint
from invstore.theory.devices import Galerkin, Interpolation, Sum

VOLTERRA = Volterra()
MIDPOINTS = (np.arange(16) + 0.5) / 16


def test_trigonometric_interpolation_is_the_discrete_fourier_transform():
    x = np.arange(1, 10) / 9
    interpolation = Interpolation(Fourier(), x)
    spectrum = np.fft.rfft(np.roll(np.exp(x), 1)) / 9
    found = interpolation(np.exp).coefficients
    assert interpolation.constants == pytest.approx((1, 1))
    assert found[1::2] - 1j * found[2::2] == pytest.approx(np.sqrt(2) * spectrum[1:])


def test_on_a_square_grid_the_space_has_as_many_functions_on_each_axis():
    operator = Convolution(dim=2)
    x = operator.domain.lattice(np.arange(1, 8) / 7)
    interpolation = Interpolation(operator.basis, x)
    assert interpolation.constants == pytest.approx((1, 1))
    assert interpolation.embed(np.arange(49.0))(x) == pytest.approx(np.arange(49), abs=1e-9)


def test_gauss_nodes_keep_the_norm_only_with_their_weights():
    weights = special.roots_legendre(100)[1] / 2
    assert Interpolation(LEGENDRE, gauss_nodes(100), weights).constants == pytest.approx((1, 1))
    expected = 1 / (100 * weights.max()), 1 / (100 * weights.min())
    assert Interpolation(LEGENDRE, gauss_nodes(100)).constants == pytest.approx(expected)


def test_the_embedding_is_the_sum_over_a_discretely_orthonormal_basis():
    interpolation, y = Interpolation(LEGENDRE, gauss_nodes(9)), np.sin(np.arange(9))
    e, at = interpolation.basis(interpolation.x), np.linspace(0, 1, 7)
    assert e.T @ e / 9 == pytest.approx(np.eye(9), abs=1e-10)
    through = np.polynomial.Polynomial.fit(interpolation.x, y, 8)
    assert interpolation.basis(at) @ (e.T @ y / 9) == pytest.approx(through(at))
    assert interpolation.embed(y)(at) == pytest.approx(through(at))


def test_a_repeated_point_leaves_no_interpolation():
    with pytest.raises(InputError, match="no interpolation"):
        Interpolation(LEGENDRE, [0.2, 0.5, 0.5])(np.exp)


@pytest.mark.parametrize("operator", [VOLTERRA, Radon(), Identity(dim=2)], ids=repr)
def test_in_the_eigenbasis_the_galerkin_solution_is_the_truncation(operator):
    f = Sum(operator.basis, 1 / first(12))
    found = Galerkin(operator, operator.basis, 6).solution(f)
    assert found.coefficients == pytest.approx(1 / first(5), abs=2e-3)


def test_the_galerkin_solution_fits_the_image_and_not_the_function():
    # For f = 2x and constants c, ∫ (x² − cx)² is least at c = 3/4, while the mean of f is 1.
    f = Sum(LEGENDRE, np.array([1, 3**-0.5]))
    assert Galerkin(VOLTERRA, LEGENDRE, 2).solution(f).coefficients == pytest.approx([0.75])


def test_the_discrete_solution_takes_an_alias_for_its_class():
    f = Sum(VOLTERRA.basis, 1.0 * (first(30) == 30))  # On 16 midpoints ψ_30 is ψ_3.
    interpolation = Interpolation(VOLTERRA.image_basis, MIDPOINTS)
    found = Galerkin(VOLTERRA, VOLTERRA.basis, 5).discrete_solution(f, interpolation)
    assert found.coefficients == pytest.approx([0, 0, 2.5 / 29.5, 0], abs=1e-9)


def test_the_test_has_the_level_of_its_chi_square_law():
    operator, rng = Identity(), np.random.default_rng(0)
    f0, far = (Sum(operator.basis, np.array([1.0, c])) for c in (0.5, 4))
    interpolation = Interpolation(operator.basis, MIDPOINTS)
    galerkin, radius = Galerkin(operator, operator.basis, 4), np.sqrt(stats.chi2.isf(0.2, 3) / 16)

    def rejections(f, count):
        samples = f(MIDPOINTS) + rng.normal(size=(count, 16))
        return np.mean([galerkin.test(y, interpolation, f0, radius) for y in samples])

    assert rejections(f0, 400) == pytest.approx(0.2, abs=0.06)
    assert rejections(far, 20) == 1


@pytest.mark.parametrize(("terms", "shift"), [(1, 0), (5, 0), (40, 0), (10, 30)])
def test_the_saddlepoint_follows_a_chi_square_law_far_into_both_tails(terms, shift):
    law = stats.ncx2(terms, shift, scale=3) if shift else stats.chi2(terms, scale=3)
    form = saddlepoint.Form(np.array([3.0, 0]), np.array([3.0 * shift, 2]), np.array([terms, 1]))
    for x in law.mean() * np.array([1e-3, 0.3, 1, 2, 12]):
        assert saddlepoint.log_below(form, x + 2) == pytest.approx(law.logcdf(x), abs=0.16)
    assert saddlepoint.exceeded(form, np.log(1e-60)) == pytest.approx(law.isf(1e-60) + 2, rel=2e-3)
    assert saddlepoint.log_below(form, 1.9) == -np.inf


def test_the_saddlepoint_finds_the_small_balls_of_brownian_motion():
    # P(∫B² ≤ ε²) ~ (4ε/√π)·exp(−1/(8ε²)), by Cameron and Martin's formula.
    weights, epsilon = (np.pi * (first(20_000) - 0.5)) ** -2, 0.01
    later = np.zeros(20_001)
    later[-1] = 0.5 - weights.sum()
    found = saddlepoint.log_below(saddlepoint.Form(np.append(weights, 0), later), epsilon**2)
    assert found == pytest.approx(np.log(4 * epsilon / np.sqrt(np.pi)) - 1250, abs=0.3)

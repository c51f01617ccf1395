"""The singular functions of the Radon transform (Johnstone and Silverman, 1990).

Ranks go by degree m, then by the order l ≤ m of the same parity, with cos lθ before sin lθ.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from invstore.engine.arrays import Floats, Ints, Ranks, chunks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.product import Product
from invstore.engine.bases.trigonometric import Fourier


def degree(k: Ranks) -> Floats:
    return np.asarray(np.ceil((np.sqrt(8.0 * k + 1) - 1) / 2) - 1)


def _indices(k: Ranks) -> tuple[Ints, Ints]:
    """The degree, and the rank in the Fourier basis of the factor in θ."""
    m = degree(k).astype(np.int64)
    place = k.astype(np.int64) - m * (m + 1) // 2 - 1
    order = place + (place + m) % 2
    return m, 2 * order + (place + m + 1) % 2


@dataclass(frozen=True)
class Zernike(System):
    """√(m + 1) R_m^l(r) times 1, √2 cos lθ or √2 sin lθ, at points (x, y) of the unit disc."""

    dimension = 2
    crowds = True

    def frequency(self, k: Ranks) -> Floats:
        return degree(k)

    def peak(self, x: Floats) -> Floats:
        return np.asarray(np.where(np.hypot(*x.T) > 1 - 1e-12, 0.5, 0))

    def values(self, x: Floats, k: Ranks) -> Floats:
        distinct, place = np.unique(_indices(k)[1], return_inverse=True)
        values = np.ascontiguousarray(_angular(x, distinct).T)[place]
        for wanted, radial in _radial(np.hypot(*x.T), k):
            values[wanted] *= radial
        return values.T

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        """The terms with one factor in θ sum to a polynomial in r, which a few radii determine."""
        if coefficients.ndim > 1:
            return super().combine(x, coefficients)
        m, rank = _indices(k := first(coefficients.size))
        radii, place = np.unique(np.hypot(*x.T).round(13), return_inverse=True)
        nodes = radii if radii.size <= m[-1] else chebpts1(m[-1] + 1) / 2 + 0.5
        sums = np.zeros((rank.max(), nodes.size))
        for wanted, radial in _radial(nodes, k):
            sums[rank[wanted] - 1] += coefficients[wanted, None] * radial
        if nodes is not radii:
            sums = np.linalg.solve(chebvander(2 * nodes - 1, m[-1]), sums.T).T
        total = np.empty(len(x))
        for part in chunks(len(x), len(sums), 2**20):
            own, row = np.unique(place[part], return_inverse=True)
            at = sums.T[own] if nodes is radii else chebvander(2 * radii[own] - 1, m[-1]) @ sums.T
            total[part] = np.vecdot(at[row], _angular(x[part], first(len(sums))))
        return total


def _angular(x: Floats, ranks: Ints) -> Floats:
    return Fourier().values(np.arctan2(x[:, 1], x[:, 0]) / (2 * np.pi), ranks)


def _radial(r: Floats, k: Ranks) -> Iterator[tuple[Ints, Floats]]:
    """Some places in k, and √(m + 1) R_m^l(r) for each as a row, until all have had their turn.

    R_m^l is r^l times a Jacobi polynomial in r², whose recurrence runs for each order l.
    """
    m, rank = _indices(k)
    orders, row = np.unique(rank // 2, return_inverse=True)
    steps, order = (m - rank // 2) // 2, 1.0 * orders[:, None]
    by_step = np.argsort(steps, stable=True)
    turns = np.split(by_step, steps[by_step].searchsorted(first(int(steps.max(initial=0)))))
    needed = np.maximum.accumulate([row[wanted].max(initial=0) + 1 for wanted in turns[::-1]])
    below: Floats = np.zeros(1)
    radial, t = r**order, 2 * r * r - 1
    for j, (wanted, used) in enumerate(zip(turns, map(slice, needed[::-1]), strict=True)):
        yield wanted, np.sqrt(m[wanted, None] + 1) * radial[row[wanted]]
        below, radial = radial[used], _next(j, order[used], t, radial[used], below[used])


def _next(j: int, b: Floats, t: Floats, current: Floats, below: Floats) -> Floats:
    """Jacobi's P_{j+1}^{(0, b)}(t), from the two before it, each times the same factor."""
    if j == 0:
        return np.asarray(((b + 2) * t - b) / 2 * current)
    s, scale = 2 * j + b, 2 * (j + 1) * (j + b + 1) * (2 * j + b)
    slope, shift = (s + 1) * (s + 2) * s / scale, (s + 1) * b * b / scale
    return np.asarray((slope * t - shift) * current - 2 * j * (j + b) * (s + 2) / scale * below)


@dataclass(frozen=True)
class Sinogram(Product):
    """Chebyshev's U_m(s) times the same factor in θ, at chords (s, θ)."""

    dimension = 2

    def frequency(self, k: Ranks) -> Floats:
        return degree(k)

    def indices(self, k: Ranks) -> Ints:
        m, rank = _indices(k)
        return np.stack([m + 1, rank])

    def factors(self, axis: int, t: Floats, count: int) -> Floats:
        if axis == 1:
            return Fourier().values(t / (2 * np.pi), first(count))
        across = np.zeros((count + 1, t.size))
        across[1] = 1
        for m in range(1, count):
            across[m + 1] = 2 * t * across[m] - across[m - 1]
        return np.ascontiguousarray(across[1:].T)

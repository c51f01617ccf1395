"""The singular functions of the Radon transform (Johnstone and Silverman, 1990).

Ranks go by degree m, then by the order l ≤ m of the same parity, with cos lθ before sin lθ.
"""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, Ints, Ranks, chunks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.trigonometric import Fourier


def degree(k: Ranks) -> Floats:
    return np.asarray(np.ceil((np.sqrt(8.0 * k + 1) - 1) / 2) - 1)


def _indices(k: Ranks) -> tuple[Ints, Ints]:
    """The degree, and the rank in the Fourier basis of the factor in θ."""
    m = degree(k).astype(np.int64)
    place = k.astype(np.int64) - m * (m + 1) // 2 - 1
    order = place + (place + m) % 2
    return m, 2 * order + (place + m + 1) % 2


def _angular(theta: Floats, most: int) -> Floats:
    return Fourier().values(theta / (2 * np.pi), first(2 * most + 1))


@dataclass(frozen=True)
class Zernike(System):
    """√(m + 1) R_m^l(r) times 1, √2 cos lθ or √2 sin lθ, at points (x, y) of the unit disc."""

    dimension = 2
    crowds = True

    def frequency(self, k: Ranks) -> Floats:
        return degree(k)

    def peak(self, x: Floats) -> Floats:
        return np.where(np.hypot(*x.T) > 1 - 1e-12, 0.5, 0)

    def values(self, x: Floats, k: Ranks) -> Floats:
        m, rank = _indices(k)
        most, r = int(m.max(initial=0)), np.hypot(*x.T)
        values = _angular(np.arctan2(x[:, 1], x[:, 0]), most).T[rank - 1]
        # R_m^l = r (R_{m−1}^{|l−1|} + R_{m−1}^{l+1}) − R_{m−2}^l. Both parities of l share a table.
        radial = np.zeros((most + 2, len(x)))
        radial[0] = 1
        order = np.argsort(m, stable=True)
        by_degree = np.split(order, m[order].searchsorted(first(most)))
        for own, wanted in enumerate(by_degree):
            if own:
                orders = np.arange(own % 2, own + 1, 2)
                radial[orders] = r * (radial[abs(orders - 1)] + radial[orders + 1]) - radial[orders]
            values[wanted] *= np.sqrt(own + 1) * radial[rank[wanted] // 2]
        return values.T


@dataclass(frozen=True)
class Sinogram(System):
    """Chebyshev's U_m(s) times the same factor in θ, at chords (s, θ)."""

    dimension = 2

    def frequency(self, k: Ranks) -> Floats:
        return degree(k)

    def values(self, x: Floats, k: Ranks) -> Floats:
        m, rank = _indices(k)
        across, around = self._factors(x, int(m.max(initial=0)))
        return np.asarray(across.take(m, axis=1) * around.take(rank - 1, axis=1))

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        if coefficients.ndim > 1:
            return super().combine(x, coefficients)
        m, rank = _indices(first(coefficients.size))
        table = np.zeros((m[-1] + 1, 2 * m[-1] + 1))
        table[m, rank - 1] = coefficients
        factors = (self._factors(x[part], m[-1]) for part in chunks(len(x), table.shape[1]))
        return np.concatenate([np.vecdot(across @ table, around) for across, around in factors])

    def _factors(self, x: Floats, most: int) -> tuple[Floats, Floats]:
        across = np.ones((most + 2, len(x)))
        across[0] = 0
        for m in range(1, most + 1):
            across[m + 1] = 2 * x[:, 0] * across[m] - across[m - 1]
        return np.ascontiguousarray(across[1:].T), _angular(x[:, 1], most)

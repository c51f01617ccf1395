"""Periodic Daubechies wavelets, exactly, from their refinement equation.

With Φ(t) = (φ(t), φ(t + 1), …) on 0 ≤ t ≤ 1, that equation reads Φ((b + t)/2) = H_b Φ(t) for the
binary digit b, and the wavelet is Ψ((b + t)/2) = G_b Φ(t). Values and Fourier transforms follow
by iterating it (Daubechies and Lagarias, 1992).
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ranks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.trigonometric import Fourier
from invstore.engine.memory import remembered

_DIGITS = 14


@dataclass(frozen=True)
class Daubechies(System):
    """1, and then ψ_{j,m} at the rank 2^j + m + 1, centred near (m + ½)/2^j."""

    moments: int
    ends = ("equal", "equal")

    def __post_init__(self) -> None:
        object.__setattr__(self, "regularity", _regularity(self.moments))
        object.__setattr__(self, "exactness", self.moments)
        object.__setattr__(self, "detail", 1 if self.moments == 1 else 4)

    def values(self, x: Floats, k: Ranks) -> Floats:
        k = k.astype(np.int64)
        levels, table = int(k.max(initial=1) - 1).bit_length(), _table(self.moments)
        values = np.zeros((x.size, 2**levels))
        values[:, 0] = 1
        rows = np.arange(x.size)
        for level in range(levels):
            halves, t = np.divmod(x * 2 ** (level + 1), 1)
            cell, digit = np.divmod(halves.astype(np.int64), 2)
            node, t = np.divmod(t * 2**_DIGITS, 1)
            below, above = (table[digit, node.astype(np.int64) + step] for step in (0, 1))
            pieces = 2 ** (level / 2) * (below + t[:, None] * (above - below))
            for piece, own in enumerate(pieces.T):
                values[rows, 2**level + (cell + self.moments - 1 - piece) % 2**level] += own
        return values if np.array_equal(k, first(2**levels)) else values[:, k - 1]

    def transform(self, frequency: Floats, terms: int) -> Complexes:
        levels = (terms - 1).bit_length()
        found = np.empty((frequency.size, 2**levels), complex)
        found[:, :1] = Fourier().transform(frequency, 1)
        pieces = _transforms(self.moments, frequency.tobytes(), max(levels, 9))
        for level in range(levels):
            found[:, 2**level : 2 ** (level + 1)] = self._level(frequency, pieces[level].T, level)
        return found[:, :terms]

    def _level(self, frequency: Floats, pieces: Complexes, level: int) -> Complexes:
        """Places the transforms of the pieces of ψ in the cells of each translate."""
        size, offsets = 2**level, np.arange(1 - self.moments, self.moments)
        roots = np.exp(2j * np.pi * np.arange(4 * size) / (4 * size))
        # The phases repeat with the frequency, so each distinct row is made once.
        doubled = np.round(2 * frequency).astype(np.int64) % (4 * size)
        distinct, place = np.unique(doubled, return_inverse=True)

        def shifts(by: Ranks) -> Complexes:
            return np.asarray(roots[np.outer(distinct, by) & (4 * size - 1)].take(place, axis=0))

        m = np.arange(size)
        found = shifts(m)
        found *= np.einsum("fp,fp->f", pieces, shifts(offsets))[:, None]
        for wrapping in m[(m + offsets[0] < 0) | (m + offsets[-1] >= size)]:
            found[:, wrapping] = np.einsum("fp,fp->f", pieces, shifts((wrapping + offsets) % size))
        return np.asarray(found)


@remembered
def _transforms(moments: int, frequencies: bytes, levels: int) -> list[Complexes]:
    """For each level j, 2^(−j/2) ∫ Ψ(t) exp(iξt) dt at ξ = π·frequency/2^j, as (piece, ξ)."""
    (h, g), frequency = _matrices(moments), np.frombuffer(frequencies)
    # The same integral of Φ is known near ξ = 0, and is refined from there.
    finest = max(levels, int(frequency.max()).bit_length()) + 22
    turn = np.exp(0.5j * np.pi * frequency / 2.0**finest)
    scaling: Complexes = np.multiply.outer(_fixed(h.mean(axis=0)), turn)
    found = []
    for level in range(finest - 1, -1, -1):
        # Squaring is far faster than exp, and loses a bit each time.
        turn = turn**2 if level % 8 != 7 else np.exp(0.5j * np.pi * frequency / 2.0**level)
        if level < levels:
            found.append(_refined(g / 2 ** (level / 2), scaling, turn).copy())
        scaling = _refined(h, scaling, turn)
    return found[::-1]


def _refined(matrices: Floats, scaling: Complexes, turn: Complexes) -> Complexes:
    """The transforms at 2ξ from those at ξ, where turn = exp(iξ)."""
    left, right = (matrices / 2 @ scaling.view(float)).view(complex)
    right *= turn
    right += left
    return np.asarray(right)


@cache
def _matrices(moments: int) -> tuple[Floats, Floats]:
    """H_b and G_b, each as (b, row, column)."""
    import pywt

    wavelet, pieces = pywt.Wavelet(f"db{moments}"), np.arange(2 * moments - 1)
    taps = np.arange(2)[:, None, None] + 2 * pieces[:, None] - pieces
    inside = (taps >= 0) & (taps < 2 * moments)
    h, g = (
        math.sqrt(2) * np.take(filter_, taps, mode="clip") * inside
        for filter_ in (wavelet.rec_lo, wavelet.rec_hi)
    )
    return h, g


def _fixed(matrix: Floats) -> Floats:
    """The vector with the sum 1 that the matrix leaves as it is."""
    system = matrix - np.eye(len(matrix)) + 1
    return np.linalg.solve(system, np.ones(len(matrix)))


@remembered
def _table(moments: int) -> Floats:
    """Ψ((b + t)/2) at evenly spaced 0 ≤ t ≤ 1, as (b, t, piece)."""
    h, g = _matrices(moments)
    scaling = np.stack([_fixed(h[0]), _fixed(h[1])])
    for _ in range(_DIGITS):
        scaling = np.concatenate([scaling[:-1] @ h[0].T, scaling @ h[1].T])
    return np.asarray(scaling @ g.mT)


@cache
def _regularity(moments: int) -> float:
    """The Sobolev exponent, from the transfer operator of the filter less its zeros at π."""
    symbol, factor = np.zeros(2 * moments - 1), np.ones(1)
    for power in range(moments):  # Σ C(moments − 1 + power, power)·sin(ξ/2)^(2·power)
        symbol += math.comb(moments - 1 + power, power) * np.pad(factor, moments - 1 - power)
        factor = np.convolve(factor, [-0.25, 0.5, -0.25])
    lags = np.arange(1 - moments, moments)
    transfer = 2 * np.pad(symbol, 2 * moments)[2 * lags[:, None] - lags + 3 * moments - 1]
    return round(moments - math.log(np.abs(np.linalg.eigvals(transfer)).max(), 4), 3)

"""Fourier series with smooth coefficients, summed to infinity at any angle.

Smooth windows cut the series into a head and a band for each later octave. A band vanishes
except at angles within about 1/k of zero, and there every s-th term stands for s terms. So a
series that converges slowly, as at a cusp, costs little more than its head.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from invstore.engine.arrays import Complexes, Floats, RankFunction, Ranks, chunks, first, turned
from invstore.engine.sequences.sums import END, geometric_remainder
from invstore.errors import LimitError

if TYPE_CHECKING:
    from invstore.engine.sequences.coefficients import Coefficients

_SIDE = 32
_HEAD = _SIDE**2 // 2
_REACH = 16.0  # Turns of the band's first term, past which a band is under 1e-11 of its size.
_NODES = np.arange(_SIDE, 4 * _SIDE) / _SIDE
_MOST_MODES = 2**20


def window(t: Floats) -> Floats:
    """1 up to t = 1 and 0 from t = 2, with a spectrum that falls like a Gaussian."""
    return np.asarray(np.interp(t, _STEPS, _WINDOW))


_STEPS = np.linspace(1, 2, 2 * _HEAD + 1)
_WINDOW = np.array([1, *(math.erfc(10 * (t - 1.5)) / 2 for t in _STEPS[1:-1]), 0])


def fourier_sum(g: RankFunction, turns: Floats) -> Complexes:
    """Σ g(m)·exp(2πi·m·turns) over m ≥ 1."""
    turns = turns - np.round(turns)
    m = first(2 * _HEAD).astype(float)
    head = (g(m) * window(m / _HEAD)).reshape(_SIDE, _SIDE)
    total = np.concatenate([_polynomial(head, turns[part]) for part in chunks(turns.size, 2**11)])
    starts = _HEAD * 2.0 ** np.arange((END // _HEAD).bit_length() - 4)
    m = np.outer(starts, _NODES)
    bands = g(m) * (window(_NODES / 2) - window(_NODES)) * starts[:, None] / _SIDE
    sums = bands.sum(axis=1)
    total[turns == 0] += sums.sum() + geometric_remainder(sums[-2], sums[-1])
    near = np.flatnonzero(turns)
    for start, band in zip(starts, bands, strict=True):
        near = near[np.abs(turns[near]) * start < _REACH]
        if not near.size:
            break
        for part in chunks(near.size, 2**11):
            step = turns[near[part]] * start / _SIDE
            shift = turned((_SIDE - 1) * step)
            total[near[part]] += shift * _polynomial(band.reshape(-1, _SIDE), step)
    return total


def _polynomial(coefficients: Floats, turns: Floats) -> Complexes:
    """Σ c_m z^m over m ≥ 1 at z = exp(2πi·turns), with the c_m read row after row."""
    rows, columns = coefficients.shape
    powers = np.empty((columns, turns.size), complex)
    powers[0] = turned(turns)
    for m in range(1, columns):
        np.multiply(powers[m - 1], powers[0], out=powers[m])
    inner = (coefficients @ powers.view(float)).view(complex)
    total = inner[-1]
    for row in range(rows - 2, -1, -1):
        total = total * powers[-1] + inner[row]
    return np.asarray(total)


def limit(
    partial: Callable[[Ranks, Floats], Floats], f: Coefficients, h: RankFunction, tolerance: float
) -> Floats:
    """The limit of a linear function of the terms h(k) f_k at more and more ranks k.

    The terms are tapered by a smooth window. Entries whose steps fall geometrically, as at a
    cusp, are extrapolated. It stops once the root mean square of a step is within the tolerance.
    """
    sums: list[Floats] = []
    best, modes = np.array(np.inf), 256
    while modes <= _MOST_MODES:
        k = first(modes)
        sums.append(partial(k, window(2 * k / modes) * h(1.0 * k) * f(k)))
        previous, best = best, _extrapolated(sums)
        if max(np.mean((best - previous) ** 2), f.energy(h, modes // 2)) <= tolerance**2:
            return best
        modes *= 4
    raise LimitError(
        f"the truth is too rough to be evaluated at points: its series has not settled to "
        f"{tolerance:.1g} after {_MOST_MODES:,} terms; use a larger beta"
    )


def _extrapolated(sums: list[Floats]) -> Floats:
    if len(sums) < 4:
        return sums[-1]
    a, b, c = np.diff(sums[-4:], axis=0)
    steady = (np.abs(a * c - b * b) < 0.05 * b * b) & (b * c > 0) & (np.abs(c) < 0.95 * np.abs(b))
    return np.asarray(sums[-1] + np.where(steady, geometric_remainder(b, c), 0))

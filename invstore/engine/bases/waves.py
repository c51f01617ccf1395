"""Sums of the waves Re a_k exp(iπ·frequency_k·x) at any points, by the non-uniform FFT.

The frequencies are whole numbers, or all of them whole numbers and a half.
"""

from typing import Any

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints, chunks, turned


def sum_over_waves(x: Floats, frequency: Floats, amplitude: Complexes, c: Floats) -> Floats:
    """Σ_k c_k·wave_k(x_i), for a vector c or for each column."""
    import finufft

    slot, size, angles, carrier = _centred(x, frequency)
    columns = c.reshape(len(c), -1).T
    found = np.empty((len(columns), x.size))
    for part in chunks(len(columns), max(size, x.size), 2**20):
        modes = np.zeros((len(columns[part]), size), complex)
        for alternate in (slice(0, None, 2), slice(1, None, 2)):  # Neighbours may share a slot.
            modes[:, slot[alternate]] += amplitude[alternate] * columns[part, alternate]
        found[part] = (finufft.nufft1d2(angles, modes, **_options(size)) * carrier).real
    return found.T.reshape(x.size, *c.shape[1:])


def sum_over_points(x: Floats, frequency: Floats, amplitude: Complexes, y: Floats) -> Floats:
    """Σ_i y_i·wave_k(x_i), for a vector y or for each column."""
    import finufft

    slot, size, angles, carrier = _centred(x, frequency)
    columns = y.reshape(len(y), -1).T
    found = np.empty((len(columns), slot.size))
    for part in chunks(len(columns), max(size, x.size), 2**20):
        strengths = np.multiply(columns[part], carrier, order="C")
        modes = finufft.nufft1d1(angles, strengths, size, **_options(size))
        found[part] = (modes[:, slot] * amplitude).real
    return found.T.reshape(slot.size, *y.shape[1:])


def _centred(x: Floats, frequency: Floats) -> tuple[Ints, int, Floats, Complexes]:
    """Each wave's slot among modes centred on zero, their number, the angles and the carrier."""
    slot = (frequency - frequency[0]).astype(np.int64)
    step = max(1, int(np.gcd.reduce(slot[:4])))
    size = int(slot[-1]) // step + 1
    carrier = turned((frequency[0] + step * (size // 2)) * x / 2)
    return slot // step, size, np.pi * step * x, carrier


def _options(size: int) -> dict[str, Any]:
    """Rounding of the angles limits the accuracy, in proportion to the number of modes."""
    return {"eps": max(1e-12, 3e-16 * size), "isign": 1, "nthreads": 1}

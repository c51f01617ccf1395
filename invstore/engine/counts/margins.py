"""Truths with a given margin exponent m (Mammen and Tsybakov, 1999).

If g crosses zero with a slope, the set where |g| ≤ t has a length of order t. So that of
f0 = s·sign(g)·|g/s|^(1/m) has the order t^m. With s = sup |g|, f0 keeps the signs and the
supremum of g.
"""

import math

import numpy as np

from invstore.engine.arrays import Complexes, Floats, RankFunction, first
from invstore.engine.bases.waves import sum_over_waves
from invstore.engine.counts.data import FINEST
from invstore.engine.memory import remembered
from invstore.engine.sequences.coefficients import Coefficients, Spikes
from invstore.engine.sequences.fourier import window


def crossing_smoothness(margin: float) -> float:
    """sign(x)·|x|^(1/m) is in H_s for every s below this. An odd power is a polynomial."""
    return math.inf if round(1 / margin, 9) % 2 == 1 else 1 / margin + 0.5


@remembered
def with_margin(g: Coefficients, margin: float) -> Coefficients:
    """f0, smoothed over a few of the finest cells."""
    from scipy.fft import dct, idct

    if margin == 1:
        return g
    k = first(FINEST)
    taper = window(2 * k / FINEST)  # A sharp cut would ripple, and so fill the flat crossings.
    values = idct(taper * g(k), norm="ortho")
    highest = np.abs(values).max() or 1.0
    bent = np.copysign(highest * np.abs(values / highest) ** (1 / margin), values)
    return _Dense(k, taper * dct(bent, norm="ortho"))


class _Dense(Spikes):
    """With a term at each of the first ranks, which are too many to be summed one by one."""

    def transform(self, h: RankFunction, parity: int, x: Floats) -> Complexes:
        k = 1.0 * self.ranks[1 + parity :: 2]
        terms = h(k) * self.values[1 + parity :: 2]
        real, imag = (sum_over_waves(x, k, np.full(k.size, a, complex), terms) for a in (1, -1j))
        return np.asarray(real + 1j * imag, complex)

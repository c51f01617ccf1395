"""A random squared distance, as the inversion needs to know it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints

# A sum of independent squares falls this many sds below its mean with a probability under e⁻¹⁷.
LOWER_SDS = 5.8
# Parts of a mixture with less weight than this are left out.
NEGLIGIBLE = 1e-6


class Outline(NamedTuple):
    """Enough of a law to aim at its quantiles. Only the floor must be right."""

    floor: Floats  # Next to no mass lies below it.
    mean: Floats
    variance: Floats
    third: Floats  # The third cumulant.

    def mixed(self, weights: Floats) -> Outline:
        """The mixture along the first axis."""
        mean = np.sum(weights * self.mean, axis=0)
        shift = self.mean - mean
        return Outline(
            np.min(self.floor, axis=0, where=weights > 0, initial=np.inf),
            mean,
            np.sum(weights * (self.variance + shift**2), axis=0),
            np.sum(weights * (self.third + shift * (3 * self.variance + shift**2)), axis=0),
        )


class Distance(ABC):
    """A squared distance Q for each seed of a batch."""

    @abstractmethod
    def outline(self) -> Outline: ...

    @abstractmethod
    def transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        """E exp(−s(Q − origin)) as (s, seed), for s in equal steps up a vertical line."""


def exponential(real: Floats, imag: Floats) -> Complexes:
    """exp(real + i·imag), from the tangent of half the angle: NumPy vectorises tan, not sin."""
    tangent = np.tan(0.5 * imag)
    modulus = np.exp(real)
    share = 2 * modulus / (1 + tangent * tangent)
    result = np.empty(share.shape, complex)
    np.subtract(share, modulus, out=result.real)
    np.multiply(share, tangent, out=result.imag)
    return result


def logarithm(z: Complexes) -> Complexes:
    """log z, likewise from the real functions that NumPy vectorises."""
    result = np.empty_like(z)
    result.real = np.log(z.real**2 + z.imag**2 + np.finfo(float).tiny) / 2
    result.imag = np.arctan2(z.imag, z.real)
    return result


def powers(start: Complexes, turn: Complexes, count: int) -> Complexes:
    """start·turn^m, with a row for each m < count."""
    result, filled = np.empty((count, start.size), complex), 1
    result[0] = start
    while filled < count:
        more = min(filled, count - filled)
        np.multiply(result[:more], turn, out=result[filled : filled + more])
        turn, filled = turn * turn, filled + more
    return result

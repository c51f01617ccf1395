"""Orthonormal bases of L²[0, 1], and how each looks on its regular grid.

On n grid points the first n functions are orthogonal, and every later one is a multiple of one
of them. The pattern repeats every 2n ranks, up to the factor `sign`.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from invstore.engine.arrays import (
    Complexes,
    Floats,
    Ints,
    RankFunction,
    Ranks,
    chunks,
    first,
    turned,
)
from invstore.engine.bases.basis import System
from invstore.engine.bases.waves import sum_over_points, sum_over_waves
from invstore.engine.sequences.aliasing import GridAliasing

if TYPE_CHECKING:
    from invstore.engine.sequences.coefficients import Coefficients

ROOT_2 = np.sqrt(2)
_QUARTER_TURNS = np.array([1, 1j, -1, -1j])


@dataclass(frozen=True)
class Trigonometric(System):
    """e_k = √2 cos(π(k + shift)x − π·lag), or 1 where k + shift = 0."""

    # Each for the even and for the odd ranks.
    shifts: ClassVar[tuple[float, float]]
    lags: ClassVar[tuple[float, float]] = (0, 0)
    sign: ClassVar[int] = -1
    most_tabulated = 2**22

    def frequency(self, k: Ranks) -> Floats:
        return np.asarray(k + np.where(k % 2, self.shifts[1], self.shifts[0]), float)

    def amplitude(self, k: Ranks) -> Complexes:
        """The a_k with e_k(x) = Re a_k exp(iπ·frequency·x)."""
        even, odd = (ROOT_2 * (-1j if lag else 1 + 0j) for lag in self.lags)
        return np.where(self.frequency(k) == 0, 1, np.where(k % 2, odd, even))

    def values(self, x: Floats, k: Ranks) -> Floats:
        frequency = self.frequency(k)
        lag = np.where(k % 2, self.lags[1], self.lags[0])
        values = np.empty((x.size, k.size))
        for part in chunks(x.size, k.size, 2**15):
            # The cosine from the tangent of half the angle, which is many times faster.
            t = np.multiply.outer(x[part], np.pi / 2 * frequency, out=values[part])
            t -= np.pi / 2 * lag
            np.square(np.tan(t, out=t), out=t)
            t += 1
            np.divide(2 * ROOT_2, t, out=t)
            t -= ROOT_2
        values[:, frequency == 0] = 1
        return values

    def series(self, x: Floats, f: Coefficients, h: RankFunction, tolerance: float) -> Floats:
        one = first(1)
        total: Floats = self.values(x, one) @ (h(1.0 * one) * f(one))
        for parity, amplitude in enumerate(self.amplitude(np.array([2, 3]))):
            turn = amplitude * turned(self.shifts[parity] * x / 2)
            total += (turn * f.transform(h, parity, x)).real
        return total

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        k = first(len(coefficients))
        if _is_small(x.size, k.size):
            return super().combine(x, coefficients)
        return sum_over_waves(x, self.frequency(k), self.amplitude(k), coefficients)

    def correlate(self, x: Floats, y: Floats, terms: int) -> Floats:
        if _is_small(x.size, terms):
            return super().correlate(x, y, terms)
        k = first(terms)
        return sum_over_points(x, self.frequency(k), self.amplitude(k), y)

    def products(self, x: Floats, weights: Floats, terms: int) -> Floats:
        """A product of two waves is a sum of two, so one sum for each frequency serves all."""
        if _is_small(x.size, terms):
            return super().products(x, weights, terms)
        own, amplitude = self.frequency(k := first(terms)), self.amplitude(k)
        whole = np.arange(2 * own[-1] + 1)
        pairs = np.tile([1, -1j], whole.size)
        sums = sum_over_points(x, whole.repeat(2), pairs, weights).view(complex)
        sums = np.concatenate([sums, sums[:0:-1].conj()])
        up, down = (sums[(own[:, None] + sign * own).astype(np.int64)] for sign in (1, -1))
        return np.asarray(
            (amplitude[:, None] * (amplitude * up + amplitude.conj() * down)).real / 2
        )

    def aliasing(self, side: int) -> GridAliasing:
        return GridAliasing(self, side)

    def expand(self, system: System, modes: int, terms: int) -> Floats:
        found = np.empty((modes, terms))
        for part in chunks(modes, 1, 2048):
            j = first(modes)[part]
            transform = system.transform(self.frequency(j), terms)
            if transform is None:
                return super().expand(system, modes, terms)
            found[part] = (self.amplitude(j)[:, None] * transform).real
        return found

    def transform(self, frequency: Floats, terms: int) -> Complexes:
        k = first(terms)
        own, halves = self.frequency(k), self.amplitude(k) / 2
        found = np.zeros((frequency.size, terms), complex)
        for sign, factor in ((1, halves), (-1, halves.conj())):
            total = np.add.outer(frequency, sign * own)
            rise = _QUARTER_TURNS[(2 * total).astype(np.int64) & 3] - 1
            still = total == 0
            found += factor * (rise * (-1j / np.pi / (total + still)) + still)
        return found

    @abstractmethod
    def mirror(self, k: Ints, n: int) -> Ints:
        """Pairs each rank in 1…n with the one in n+1…2n that it cannot be told from, and back.

        A function that vanishes on the grid is paired with the rank that is left over.
        """

    @abstractmethod
    def weight(self, k: Ints, n: int) -> Floats:
        """For k in 1…2n, the multiple that e_k is of its class's unit vector on the grid.

        Rank 1 stands for its recurrences 2n+1, 4n+1, …, which differ from a constant e_1.
        """

    def first_weight(self, n: int) -> float:
        """The weight of e_1 itself."""
        return float(self.weight(np.array([1]), n)[0])


def _is_small(points: int, terms: int) -> bool:
    """Whether summing directly is faster than a fast transform."""
    return min(points, terms) < 32 or points * terms < 2**18


class Cosine(Trigonometric):
    """1, then √2 cos((k−1)πx)."""

    shifts = (-1, -1)
    ends = ("free", "zero")

    def mirror(self, k: Ints, n: int) -> Ints:
        return np.where((k == 1) | (k == n + 1), n + 2 - k, 2 * n + 2 - k)

    def weight(self, k: Ints, n: int) -> Floats:
        return np.where(k == 1, ROOT_2, np.sign(n + 1 - k))

    def first_weight(self, n: int) -> float:
        return 1.0


class Sine(Trigonometric):
    """√2 sin(kπx)."""

    ends = ("zero", "free")
    shifts = (0, 0)
    lags = (0.5, 0.5)

    def mirror(self, k: Ints, n: int) -> Ints:
        return np.where(k % n == 0, 3 * n - k, 2 * n - k)

    def weight(self, k: Ints, n: int) -> Floats:
        return np.where(k == n, ROOT_2, np.where(k == 2 * n, 0, 1))


class QuarterCosine(Trigonometric):
    """√2 cos((k−½)πx)."""

    ends = ("right", "left")
    shifts = (-0.5, -0.5)

    def mirror(self, k: Ints, n: int) -> Ints:
        return 2 * n + 1 - k

    def weight(self, k: Ints, n: int) -> Floats:
        return np.where(k <= n, 1.0, -1.0)


class QuarterSine(Trigonometric):
    """√2 sin((k−½)πx)."""

    ends = ("left", "right")
    shifts = (-0.5, -0.5)
    lags = (0.5, 0.5)

    def mirror(self, k: Ints, n: int) -> Ints:
        return 2 * n + 1 - k

    def weight(self, k: Ints, n: int) -> Floats:
        return np.ones(k.shape)


class Fourier(Trigonometric):
    """1, √2 cos 2πx, √2 sin 2πx, √2 cos 4πx, … on the torus."""

    ends = ("equal", "equal")
    shifts = (0, -1)
    lags = (0, 0.5)
    sign = 1

    def grid(self, side: int) -> Floats:
        return np.arange(1, side + 1) / side

    def mirror(self, k: Ints, n: int) -> Ints:
        exceptional = (k == 1) | (k == 2 * n) | (k // 2 * 2 == n)
        return np.asarray(np.where(exceptional | (k % 2 == 0), 2 * n + exceptional, 2 * n + 2) - k)

    def weight(self, k: Ints, n: int) -> Floats:
        own_mirror = k // 2 * 2 % n == 0
        sine = np.where(own_mirror, 0, np.where(k <= n, 1, -1))
        return np.where(k % 2, sine, np.where(own_mirror, ROOT_2, 1))

    def first_weight(self, n: int) -> float:
        return 1.0

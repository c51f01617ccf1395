"""Orthonormal bases of L²[0, 1], and how each looks on its regular grid.

On n grid points the first n functions are orthogonal, and every later one is a multiple of one
of them. The pattern repeats every 2n ranks, up to the factor `sign`.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats, Ints, Ranks
from invstore.engine.bases.basis import System

ROOT_2 = np.sqrt(2)


class GridBasis(System):
    """A basis that stays orthogonal on a regular grid."""

    sign: ClassVar[int] = -1

    def grid(self, n: int) -> Floats:
        return (np.arange(n) + 0.5) / n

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


class Cosine(GridBasis):
    """1, then √2 cos((k−1)πx)."""

    def values(self, x: Floats, k: Ranks) -> Floats:
        return np.where(k == 1, 1, ROOT_2 * np.cos(np.pi * np.outer(x, k - 1)))

    def mirror(self, k: Ints, n: int) -> Ints:
        return np.where((k == 1) | (k == n + 1), n + 2 - k, 2 * n + 2 - k)

    def weight(self, k: Ints, n: int) -> Floats:
        return np.where(k == 1, ROOT_2, np.sign(n + 1 - k))

    def first_weight(self, n: int) -> float:
        return 1.0


class Sine(GridBasis):
    """√2 sin(kπx)."""

    def values(self, x: Floats, k: Ranks) -> Floats:
        return np.asarray(ROOT_2 * np.sin(np.pi * np.outer(x, k)))

    def mirror(self, k: Ints, n: int) -> Ints:
        return np.where(k % n == 0, 3 * n - k, 2 * n - k)

    def weight(self, k: Ints, n: int) -> Floats:
        return np.where(k == n, ROOT_2, np.where(k == 2 * n, 0, 1))


class QuarterCosine(System):
    """√2 cos((k−½)πx)."""

    def values(self, x: Floats, k: Ranks) -> Floats:
        return np.asarray(ROOT_2 * np.cos(np.pi * np.outer(x, k - 0.5)))


class QuarterSine(GridBasis):
    """√2 sin((k−½)πx)."""

    def values(self, x: Floats, k: Ranks) -> Floats:
        return np.asarray(ROOT_2 * np.sin(np.pi * np.outer(x, k - 0.5)))

    def mirror(self, k: Ints, n: int) -> Ints:
        return 2 * n + 1 - k

    def weight(self, k: Ints, n: int) -> Floats:
        return np.ones(k.shape)


class Fourier(GridBasis):
    """1, √2 cos 2πx, √2 sin 2πx, √2 cos 4πx, … on the torus."""

    sign = 1

    def values(self, x: Floats, k: Ranks) -> Floats:
        phase = 2 * np.pi * np.outer(x, k // 2)
        return np.where(k == 1, 1, ROOT_2 * np.where(k % 2, np.sin(phase), np.cos(phase)))

    def grid(self, n: int) -> Floats:
        return np.arange(1, n + 1) / n

    def mirror(self, k: Ints, n: int) -> Ints:
        exceptional = (k == 1) | (k == 2 * n) | (k // 2 * 2 == n)
        return np.where(exceptional | (k % 2 == 0), 2 * n + exceptional, 2 * n + 2) - k

    def weight(self, k: Ints, n: int) -> Floats:
        own_mirror = k // 2 * 2 % n == 0
        sine = np.where(own_mirror, 0, np.where(k <= n, 1, -1))
        return np.where(k % 2, sine, np.where(own_mirror, ROOT_2, 1))

    def first_weight(self, n: int) -> float:
        return 1.0

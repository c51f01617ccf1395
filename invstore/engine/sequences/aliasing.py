"""Which modes the data cannot tell apart.

Class j holds mode j and its aliases. The data are one independent number for each class,
U_j = Σ w_k κ_k f_k + noise, summed over the members k of the class with their weights w_k.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, Ints, Ranks
from invstore.engine.sequences.sums import END

if TYPE_CHECKING:
    from invstore.engine.bases.trigonometric import Trigonometric


class Progressions(NamedTuple):
    """For each class, members first + m·step with weights weight·sign^m, for m ≥ 0."""

    first: Ints
    weight: Floats
    step: int
    sign: int


class Classes(ABC):
    @abstractmethod
    def locate(self, k: Ranks) -> tuple[Ints, Floats]:
        """The class of each mode, named by its lowest rank, and the mode's weight in it.

        Ranks may be Python integers of any size.
        """


class Aliasing(Classes):
    """The classes 1…`classes`. Band b holds the ranks b·classes + 1 to (b + 1)·classes."""

    classes: int
    # Whether modes past the last class lie outside all classes, each orthogonal to the rest.
    open_ended: bool

    @abstractmethod
    def members(self, j: Ints, bands: int) -> tuple[Ints, Floats]:
        """Ranks and weights of each class's members in the first bands, a column for each band."""

    @abstractmethod
    def beyond(self, j: Ints, bands: int) -> Progressions:
        """All the other members of each class."""


@dataclass(frozen=True)
class Unaliased(Aliasing):
    """Every mode is observed on its own."""

    classes = END - 1
    open_ended = True

    def members(self, j: Ints, bands: int) -> tuple[Ints, Floats]:
        return j[:, None], np.ones((j.size, 1))

    def beyond(self, j: Ints, bands: int) -> Progressions:
        return Progressions(np.empty((j.size, 0), int), np.empty((j.size, 0)), 0, 1)

    def locate(self, k: Ranks) -> tuple[Ints, Floats]:
        return np.minimum(k, self.classes).astype(np.int64), (k <= self.classes).astype(float)


UNALIASED = Unaliased()


@dataclass(frozen=True)
class WeylAliasing(Aliasing):
    """A fine grid in several dimensions, on which the aliases are a small correction.

    By Weyl's law one mode in n is an alias of mode j, and the nearest are about 2n ranks away.
    """

    classes: int
    open_ended = False

    def members(self, j: Ints, bands: int) -> tuple[Ints, Floats]:
        ranks = j[:, None] + self.classes * np.arange(bands)
        return ranks, self.locate(ranks)[1]

    def beyond(self, j: Ints, bands: int) -> Progressions:
        first = j[:, None] + self.classes * np.array([max(bands, 2), max(bands, 2) + 1])
        return Progressions(first, np.ones(first.shape), 2 * self.classes, 1)

    def locate(self, k: Ranks) -> tuple[Ints, Floats]:
        classes = ((k - 1) % self.classes + 1).astype(np.int64)
        return classes, ((k - 1) // self.classes != 1).astype(float)


@dataclass(frozen=True)
class GridAliasing(Aliasing):
    """A basis seen on its regular grid of `classes` points."""

    basis: Trigonometric
    classes: int
    open_ended = False

    def members(self, j: Ints, bands: int) -> tuple[Ints, Floats]:
        ranks, weights = self._bands(j, np.arange(bands))
        weights[j == 1, 0] = self.basis.first_weight(self.classes)
        return ranks, weights

    def beyond(self, j: Ints, bands: int) -> Progressions:
        first, weight = self._bands(j, np.array([bands, bands + 1]))
        return Progressions(first, weight, 2 * self.classes, self.basis.sign)

    def locate(self, k: Ranks) -> tuple[Ints, Floats]:
        n = self.classes
        rank = ((k - 1) % (2 * n) + 1).astype(np.int64)
        flips = ((k - 1) // (2 * n) % 2).astype(np.int64)
        weight = self.basis.weight(rank, n) * self.basis.sign**flips
        weight[k == 1] = self.basis.first_weight(n)
        return np.where(rank <= n, rank, self.basis.mirror(rank, n)), weight

    def _bands(self, j: Ints, bands: Ints) -> tuple[Ints, Floats]:
        n = self.classes
        pair = np.stack([j, self.basis.mirror(j, n)], axis=1)
        periods, side = np.divmod(bands, 2)
        weights = self.basis.weight(pair, n)[:, side] * self.basis.sign**periods
        return pair[:, side] + 2 * n * periods, weights

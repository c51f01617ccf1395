"""Products of one system on each axis of a cube, in the order of their frequencies."""

import math
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, Ints, Ranks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.product import Product, entrywise
from invstore.engine.memory import remembered
from invstore.engine.sequences.aliasing import Classes


def power(axis: System, dimension: int) -> System:
    return axis if dimension == 1 else Tensor(axis, dimension)


def ball_volume(dimension: int) -> float:
    return float(math.pi ** (dimension / 2) / math.gamma(dimension / 2 + 1))


@dataclass(frozen=True)
class Tensor(Product):
    """e_k(x) = Π e_{k_a}(x_a), by increasing Σ frequency(k_a)², and then by (k_1, …, k_d)."""

    axis: System
    dimension: int = 2

    def __post_init__(self) -> None:
        for name in ("detail", "crowds", "ends", "regularity", "exactness"):
            object.__setattr__(self, name, getattr(self.axis, name))

    def indices(self, k: Ranks) -> Ints:
        k = k.astype(np.int64)
        return _table(self, _rounded(int(k.max(initial=1))))[0][:, k - 1]

    def ranks(self, indices: Ints, most: int) -> Ints:
        """The inverse of `indices`, for ranks up to `most`."""
        return np.asarray(_table(self, _rounded(most))[1][tuple(indices - 1)])

    def frequency(self, k: Ranks) -> Floats:
        """Exact for the first 2¹⁶ ranks, and then by Weyl's law, which is within 0.2% of it."""
        found = 2 * (k / ball_volume(self.dimension)) ** (1 / self.dimension)
        if self.axis.frequency(np.array([2]))[0] == 1:
            # Half of each face of the orthant lies outside the ball, and is counted too.
            found -= self.dimension * ball_volume(self.dimension - 1) / self._surface
        near = k <= 2**16
        found[near] = np.sqrt(np.sum(self.axis.frequency(self.indices(k[near])) ** 2, axis=0))
        return np.asarray(found)

    @property
    def _surface(self) -> float:
        return self.dimension * ball_volume(self.dimension)

    def growth(self, order: float) -> float:
        return self.axis.growth(order)

    def peak(self, x: Floats) -> Floats:
        return np.asarray(np.sum([self.axis.peak(along) for along in x.T], axis=0))

    def grid(self, side: int) -> Floats:
        return self.axis.grid(side)

    def aliasing(self, side: int) -> ProductAliasing | None:
        own = self.axis.aliasing(side)
        return ProductAliasing(self, own, side) if own else None

    def factors(self, axis: int, t: Floats, count: int) -> Floats:
        return self.axis.values(t, first(count))

    def gram(self, terms: int) -> Floats | None:
        indices = self.indices(first(terms)) - 1
        own = self.axis.gram(int(indices.max()) + 1)
        return None if own is None else entrywise([own] * self.dimension, indices, indices)

    def expand(self, system: System, modes: int, terms: int) -> Floats:
        if not isinstance(system, Tensor):
            raise TypeError("in several dimensions a basis must be a tensor product")
        rows, columns = self.indices(first(modes)), system.indices(first(terms))
        own = self.axis.expand(system.axis, int(rows.max()), int(columns.max()))
        return entrywise([own] * self.dimension, rows - 1, columns - 1)


@dataclass(frozen=True)
class ProductAliasing(Classes):
    """A tensor basis on the product of grids: a class is one class on each axis."""

    basis: Tensor
    axis: Classes
    side: int

    def locate(self, k: Ranks) -> tuple[Ints, Floats]:
        classes, weights = self._along_axes(k)
        return self.basis.ranks(classes, int(k.max())), weights

    def cell(self, k: Ranks) -> tuple[Ints, Floats]:
        """The same, with the classes numbered from 0 to n − 1."""
        classes, weights = self._along_axes(k)
        shape = (self.side,) * self.basis.dimension
        return np.asarray(np.ravel_multi_index(tuple(classes - 1), shape)), weights

    def _along_axes(self, k: Ranks) -> tuple[Ints, Floats]:
        indices = self.basis.indices(k)
        classes, weights = self.axis.locate(np.arange(1, indices.max() + 1))
        return classes[indices - 1], weights[indices - 1].prod(axis=0)


def _rounded(count: int) -> int:
    return max(1024, 1 << (int(count) - 1).bit_length())


@remembered
def _table(system: Tensor, count: int) -> tuple[Ints, Ints]:
    """The indices of the first ranks, and the ranks of a cube of indices that holds them."""
    d = system.dimension
    side = math.ceil(2 * (count / ball_volume(d)) ** (1 / d)) + 4
    squares = system.axis.frequency(first(side)) ** 2
    norms = np.asarray(sum(np.ix_(*[squares] * d)))
    order = np.argsort(norms, axis=None, kind="stable")
    ranks = np.empty(norms.size, np.int32)
    ranks[order] = first(norms.size)
    return np.stack(np.unravel_index(order[:count], norms.shape)) + 1, ranks.reshape(norms.shape)

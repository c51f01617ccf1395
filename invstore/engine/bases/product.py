"""Systems whose functions are products of one factor for each coordinate.

On points that fill a lattice, their sums go one axis at a time.
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, Ints, Ranks, chunks, first
from invstore.engine.bases.basis import System


class _Lattice(NamedTuple):
    tables: list[Floats]  # The factors at the distinct values of each coordinate.
    cells: Ints  # The place of each point in the flattened lattice.
    indices: Ints  # Those of the terms, from 0.

    def gathered(self, y: Floats) -> Floats:
        """The sum of y over the points in each cell, with the axes of the lattice first."""
        shape = [len(table) for table in self.tables]
        total = np.zeros((math.prod(shape), *y.shape[1:]))
        np.add.at(total, self.cells, y)
        return total.reshape(*shape, *y.shape[1:])


class Product(System):
    @abstractmethod
    def indices(self, k: Ranks) -> Ints:
        """The rank of each factor, as (axis, k)."""

    @abstractmethod
    def factors(self, axis: int, t: Floats, count: int) -> Floats:
        """The first factors on an axis, with a row for each value t of its coordinate."""

    def values(self, x: Floats, k: Ranks) -> Floats:
        indices, values = self.indices(k), np.ones((len(x), k.size))
        for part in chunks(len(x), int(indices.max(initial=max(k.size, 1))), 2**20):
            for table, own in zip(self._tables(x[part].T, indices), indices, strict=True):
                values[part] *= table.take(own - 1, axis=1)
        return values

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        lattice = self._lattice(x, len(coefficients))
        if not lattice and coefficients.ndim > 1:
            return super().combine(x, coefficients)
        indices = self.indices(first(len(coefficients)))
        cube = np.zeros((*indices.max(axis=1), *coefficients.shape[1:]))
        cube[tuple(indices - 1)] = coefficients
        if lattice:
            sums = _contracted(cube, lattice.tables)
            return sums.reshape(-1, *coefficients.shape[1:])[lattice.cells]
        total = np.empty(len(x))
        for part in chunks(len(x), cube[0].size):
            leading, *others = self._tables(x[part].T, indices)
            sums = leading @ cube.reshape(len(cube), -1)
            for table in others:
                sums = np.einsum("ia,iab->ib", table, sums.reshape(*table.shape, -1))
            total[part] = sums[:, 0]
        return total

    def correlate(self, x: Floats, y: Floats, terms: int) -> Floats:
        if not (lattice := self._lattice(x, terms)):
            return super().correlate(x, y, terms)
        sums = _contracted(lattice.gathered(y), [table.T for table in lattice.tables])
        return np.asarray(sums[tuple(lattice.indices)])

    def products(self, x: Floats, weights: Floats, terms: int) -> Floats:
        if lattice := self._lattice(x, terms):
            masses, axes = lattice.gathered(weights), set(range(self.dimension))
            margins = [masses.sum(axis=tuple(axes - {axis})) for axis in sorted(axes)]
            if np.allclose(masses, math.prod(np.ix_(*margins)), rtol=1e-12, atol=0):
                grams = [
                    t.T * margin @ t for t, margin in zip(lattice.tables, margins, strict=True)
                ]
                return entrywise(grams, lattice.indices, lattice.indices)
        return super().products(x, weights, terms)

    def _tables(self, coordinates: Floats | list[Floats], indices: Ints) -> list[Floats]:
        counts = indices.max(axis=1, initial=1).tolist()
        return [self.factors(axis, t, counts[axis]) for axis, t in enumerate(coordinates)]

    def _lattice(self, x: Floats, terms: int) -> _Lattice | None:
        """If the points fill half of one."""
        axes = [np.unique(t) for t in x.T]
        if math.prod(shape := [axis.size for axis in axes]) > 2 * len(x):
            return None
        places = [axis.searchsorted(t) for axis, t in zip(axes, x.T, strict=True)]
        indices, cells = self.indices(first(terms)), np.ravel_multi_index(places, shape)
        return _Lattice(self._tables(axes, indices), np.asarray(cells), indices - 1)


def entrywise(matrices: list[Floats], rows: Ints, columns: Ints) -> Floats:
    """The product over the axes of these entries of each one's matrix, as (axis, entry)."""
    product = np.ones((rows.shape[1], columns.shape[1]))
    for matrix, row, column in zip(matrices, rows, columns, strict=True):
        product *= matrix[:, column][row]
    return product


def _contracted(cube: Floats, matrices: list[Floats]) -> Floats:
    """Each matrix applied along its own axis."""
    for axis, matrix in enumerate(matrices):
        cube = np.moveaxis(np.tensordot(matrix, cube, (1, axis)), 0, axis)
    return cube

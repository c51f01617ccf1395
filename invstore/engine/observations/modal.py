"""Data that are one number for each class of a diagonal operator's modes, seen from any basis."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.overlap import Overlap, overlap
from invstore.engine.data import Linear
from invstore.engine.memory import remembered
from invstore.engine.observations.carriers import Leading, Picked
from invstore.engine.observations.noisy import Noisy
from invstore.engine.observations.reduction import Reduction, Tall, reduce
from invstore.engine.observations.scattered import Frame, Points, Scattered
from invstore.engine.operators import DiagonalOperator
from invstore.engine.sequences.aliasing import UNALIASED, Classes

# Up to this share of an image may lie past the modes of an overlap, and be left off the grid.
_FAR_SHARE = 1e-2
_GRID_ENTRIES = 2**24


@dataclass(frozen=True, kw_only=True)
class Modal(Noisy):
    operator: DiagonalOperator
    aliasing: Classes

    @abstractmethod
    def signals(self, classes: Ints) -> tuple[Floats, float]:
        """The noiseless data of the leading classes, and the sum of squares of all others."""

    def likelihood(self, basis: System, terms: int) -> Linear:
        if basis == self.operator.basis:
            return self._in_own_basis(terms)
        shared = overlap(self.operator.basis, basis, terms)
        if self.sample and self._needs_the_points(shared, terms):
            return self._at_points.likelihood(basis, terms)
        k = first(shared.modes)
        classes, weights = self.aliasing.locate(k)
        apart = np.array_equal(classes, k) and (weights == 1).all()
        rows, reduced = _fold(self.operator, shared, UNALIASED if apart else self.aliasing)
        near, beyond = self.signals(rows.classes)
        far = rows.far_factor * shared.far_coordinates(self.truth)[: len(rows.far)]
        signal, rest = reduced.split(np.concatenate([near, far]))
        rest += max(beyond - float(far @ far), 0)
        return self.linear(reduced.matrix, signal, rest, lambda: _leading(rows, reduced))

    @cached_property
    def _at_points(self) -> Scattered:
        assert self.sample
        points = Points(self.sample.points(self.operator))
        return Scattered.framed(self, Frame(self.operator.image_basis, points, self.aliasing))

    def _in_own_basis(self, terms: int) -> Linear:
        k = first(terms)
        classes, weights = self.aliasing.locate(k)
        seen = weights != 0
        rows, place = np.unique(classes[seen], return_inverse=True)
        matrix = np.zeros((rows.size, terms))
        matrix[place, k[seen] - 1] = (weights * self.operator.singular_values(1.0 * k))[seen]
        return self.linear(matrix, *self.signals(rows), lambda: Picked(rows))

    def _needs_the_points(self, shared: Overlap, terms: int) -> bool:
        """Whether the far modes matter, on a grid so coarse that their aliases do."""
        if self.n > max(shared.modes, _GRID_ENTRIES // terms):
            return False
        kappa = self.operator.singular_values
        far = shared.far_factor(kappa) * np.linalg.norm(shared.far, axis=0)
        return bool((far > _FAR_SHARE * kappa(1.0 * first(terms))).any())


class _Rows(Tall):
    """The images of the terms: a row for each class, and then the far coordinates."""

    def __init__(self, operator: DiagonalOperator, shared: Overlap, aliasing: Classes) -> None:
        from scipy.sparse import csr_array

        k = first(shared.modes)
        classes, weights = aliasing.locate(k)
        kappa = operator.singular_values(1.0 * k)
        seen = (weights != 0) & (kappa > 1e-100 * kappa[0])
        self.classes, place = np.unique(classes[seen], return_inverse=True)
        entries = (weights * kappa)[seen], (place, k[seen] - 1)
        self._fold = csr_array(entries, shape=(self.classes.size, k.size))
        self._near = shared.near
        self.far_factor = shared.far_factor(operator.singular_values)
        self.far = shared.far if aliasing == UNALIASED and seen.all() else shared.far[:0]
        self._plain = shared.system if aliasing == UNALIASED and (kappa == 1).all() else None
        self.height, self.width = self.classes.size + len(self.far), self._near.shape[1]

    def rows(self, part: slice) -> Floats:
        far = slice(*(max(end - self.classes.size, 0) for end in (part.start, part.stop)))
        return np.concatenate([self._fold[part] @ self._near, self.far_factor * self.far[far]])

    def gram(self) -> Floats:
        if self._plain is None:
            return super().gram()
        known = self._plain.gram(self.width)  # Nothing is folded or scaled.
        return np.eye(self.width) if known is None else known

    def combine(self, c: Floats) -> Floats:
        return np.concatenate([self._fold @ (self._near @ c), self.far_factor * (self.far @ c)])

    def correlate(self, y: Floats) -> Floats:
        near, far = np.split(y, [self.classes.size])
        total = self._near.T @ (self._fold.T @ near) + self.far_factor * (self.far.T @ far)
        return np.asarray(total)


@remembered
def _fold(
    operator: DiagonalOperator, shared: Overlap, aliasing: Classes
) -> tuple[_Rows, Reduction]:
    rows = _Rows(operator, shared, aliasing)
    return rows, reduce(rows)


@remembered
def _leading(rows: _Rows, reduced: Reduction) -> Leading:
    read = rows.classes[rows.classes <= Leading.shared(rows.width)]

    def leading(part: slice, block: Floats) -> Floats:
        found = np.zeros((read.size, block.shape[1]))
        found[part] = block[: len(found[part])]
        return found

    return Leading(read, reduced.seen(leading))

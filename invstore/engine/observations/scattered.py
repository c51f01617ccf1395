"""Data at arbitrary points."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.bases.basis import System
from invstore.engine.data import Carrier, Linear
from invstore.engine.memory import remembered
from invstore.engine.observations.carriers import Leading, Reduced, Silent
from invstore.engine.observations.noisy import Noisy
from invstore.engine.observations.reduction import KEPT, Reduction, Tall, reduce
from invstore.engine.operators import Operator
from invstore.engine.sequences.aliasing import UNALIASED, Classes


class Points:
    """Points with weights that sum to 1. Equal points share the work done on them."""

    def __init__(self, x: Floats, weights: Floats | None = None) -> None:
        self.x = np.ascontiguousarray(x, float)
        self.roots = np.full(len(x), len(x) ** -0.5) if weights is None else np.sqrt(weights)
        self._digest = hashlib.sha1(self.x.tobytes() + self.roots.tobytes()).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Points) and self._digest == other._digest


class Frame(NamedTuple):
    """Functions in whose coefficients the noise at some points is given.

    Few of those matter, so a seed then costs the same however many points there are.
    """

    system: System
    points: Points  # Where its first classes are orthonormal: one place for each of the points.
    aliasing: Classes = UNALIASED
    most: int = 2**20  # How many of them are.


class _Images(Tall):
    """The images of the first terms at the points, times the roots of their weights."""

    def __init__(self, operator: Operator, basis: System, points: Points, terms: int) -> None:
        self._operator, self._basis, self._points = operator, basis, points
        self.height, self.width = len(points.x), terms

    def rows(self, part: slice) -> Floats:
        images = self._operator.image(self._basis, self._points.x[part], self.width)
        return np.multiply(images, self._points.roots[part, None])


class _Multiples(Tall):
    """The same, where they are multiples of functions that can sum themselves."""

    def __init__(self, system: System, factors: Floats, points: Points) -> None:
        self._system, self._factors, self._x, self._roots = system, factors, points.x, points.roots
        self.height, self.width = len(points.x), factors.size

    def rows(self, part: slice) -> Floats:
        values = self._system.values(self._x[part], first(self.width))
        return np.asarray(values * np.outer(self._roots[part], self._factors))

    def gram(self) -> Floats:
        products = self._system.products(self._x, self._roots**2, self.width)
        return np.asarray(products * np.outer(self._factors, self._factors))

    def combine(self, c: Floats) -> Floats:
        return self._roots * self._system.combine(self._x, self._factors * c)

    def correlate(self, y: Floats) -> Floats:
        sums = self._system.correlate(self._x, (self._roots * y.T).T, self.width)
        return (self._factors * sums.T).T


@remembered
def _reduction(operator: Operator, basis: System, points: Points, terms: int) -> Reduction:
    entries, multiples = len(points.x) * terms, operator.multiples(basis, terms)
    if multiples and entries > min(KEPT, multiples[0].most_tabulated // 4):
        return reduce(_Multiples(*multiples, points))
    images = _Images(operator, basis, points, terms)
    return reduce(images.kept() if entries <= max(KEPT, 16 * terms**2) else images)


@remembered
def _leading(reduced: Reduction, frame: Frame) -> Leading:
    j = first(min(frame.most, Leading.shared(reduced.matrix.shape[1])))
    classes, weights = frame.aliasing.locate(j)
    own = (classes == j) & (weights != 0)

    def coefficients(part: slice, block: Floats) -> Floats:
        weighted = frame.points.roots[part, None] * block
        return frame.system.correlate(frame.points.x[part], weighted, j.size).compress(own, 0)

    return Leading(j[own], reduced.seen(coefficients) / weights[own, None])


@dataclass(frozen=True, kw_only=True)
class Scattered(Noisy):
    """Y_i = Af0(x_i) + σ Z_i/√(n·weight_i), or a user's own Y_i."""

    points: Points
    y: Floats | None = None  # If given, it is the signal and no noise is added.
    frame: Frame | None = None  # Without one, the noise has a coordinate for each point.

    @classmethod
    def framed(cls, data: Noisy, frame: Frame) -> Scattered:
        """The same data, at points on which the operator's own modes are orthonormal."""
        given = {field.name: getattr(data, field.name) for field in fields(Noisy)}
        return cls(**given, points=frame.points, frame=frame)

    @cached_property
    def signal(self) -> Floats:
        """Y less the noise that is still to be added."""
        return self.truth_image(self.points.x, self.tolerance) if self.y is None else self.y

    def at_points(self, noise: Floats) -> Floats:
        """The Z_i that these coordinates of the noise, one for each point, stand for."""
        if self.frame is None:
            return noise
        return self.frame.system.combine(self.frame.points.x, noise) * self.frame.points.roots

    def likelihood(self, basis: System, terms: int) -> Linear:
        reduced = _reduction(self.operator, basis, self.points, terms)
        signal, rest = reduced.split(self.points.roots * self.signal)

        def carrier() -> Carrier:
            if self.y is not None:
                return Silent(signal.size)
            return (
                _leading(reduced, self.frame) if self.frame else Reduced(reduced, self.signal.size)
            )

        return self.linear(reduced.matrix, signal, rest, carrier)

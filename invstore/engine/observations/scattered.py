"""Data at arbitrary points."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.trigonometric import Cosine
from invstore.engine.data import Linear
from invstore.engine.memory import remembered
from invstore.engine.noise import Noise
from invstore.engine.observations.noisy import Noisy, Projection
from invstore.engine.observations.reduction import KEPT, Reduction, Tall, reduce
from invstore.engine.operators import Operator
from invstore.engine.sequences.aliasing import UNALIASED, Classes
from invstore.engine.sequences.coefficients import ZERO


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


class _Images(Tall):
    """The images of the first terms at the points, times the roots of their weights."""

    def __init__(self, operator: Operator, basis: System, points: Points, terms: int) -> None:
        self._operator, self._basis, self._points = operator, basis, points
        self.height, self.width = len(points.x), terms
        if self.height * terms <= KEPT:
            self.whole = self.rows(slice(None))

    def rows(self, part: slice) -> Floats:
        images = self._operator.image(self._basis, self._points.x[part], self.width)
        return np.multiply(images, self._points.roots[part, None])


@remembered
def reduction(operator: Operator, basis: System, points: Points, terms: int) -> Reduction:
    return reduce(_Images(operator, basis, points, terms))


@remembered
def projected(
    operator: Operator,
    basis: System,
    points: Points,
    terms: int,
    aliasing: Classes,
    most: int = 2**20,
) -> tuple[Reduction, Projection]:
    """The same, for noise in the coordinates ψ_j, which are orthogonal here up to `most`."""
    reduced = reduction(operator, basis, points, terms)
    modes = min(most, Projection.shared(terms))
    return reduced, _projection(reduced, operator.image_basis, points, aliasing, modes)


@remembered
def _ranked(operator: Operator, basis: System, points: Points, terms: int) -> Projection:
    reduced, modes = reduction(operator, basis, points, terms), Projection.shared(terms)
    return _projection(reduced, Cosine(), _ranks(points), UNALIASED, min(modes, len(points.x)))


def _ranks(points: Points) -> Points:
    """Each point moved to the midpoint of its rank, where the cosines are orthonormal."""
    return Points((np.argsort(np.argsort(points.x, stable=True)) + 0.5) / points.x.size)


def _projection(
    reduced: Reduction, frame: System, points: Points, aliasing: Classes, modes: int
) -> Projection:
    j = first(modes)
    classes, weights = aliasing.locate(j)
    own = (classes == j) & (weights != 0)

    def leading(part: slice, block: Floats) -> Floats:
        weighted = points.roots[part, None] * block
        return frame.correlate(points.x[part], weighted, j.size).compress(own, 0)

    return Projection(j[own], reduced.seen(leading) / weights[own, None])


@dataclass(frozen=True, kw_only=True)
class Scattered(Noisy):
    """Y_i = Af0(x_i) + σ Z_i/√(n·weight_i), or a user's own Y_i."""

    points: Points
    y: Floats | None = None  # If given, it is the signal and no noise is added.
    # Whether the noise is given by its cosine coefficients along the sorted points. Few of those
    # matter, so a seed then costs the same however many points there are.
    ranked: bool = False

    @classmethod
    def observed(cls, operator: Operator, x: Floats, y: Floats, sd: float | Floats) -> "Scattered":
        """Real data, with one sd for all points or one for each.

        They have no truth: `truth` is zero and `beta` is NaN. `Linear.signal` is made from y,
        `Linear.rest` is the weighted mean square of the least-squares residuals, and `sigma` is
        the sd of a point with the mean precision.
        """
        precisions = np.broadcast_to(np.asarray(sd, float) ** -2, y.shape)
        return cls(
            operator=operator,
            truth=ZERO,
            beta=math.nan,
            n=y.size,
            points=Points(x, precisions / precisions.sum()),
            sigma=float(precisions.mean() ** -0.5),
            y=y,
        )

    @cached_property
    def signal(self) -> Floats:
        """Y less the noise that is still to be added."""
        return self.truth_image(self.points.x, self.tolerance) if self.y is None else self.y

    def at_points(self, noise: Floats) -> Floats:
        """The Z_i that these coordinates of the noise, one for each point, stand for."""
        if not self.ranked:
            return noise
        return Cosine().combine(_ranks(self.points).x, noise) / math.sqrt(noise.size)

    def likelihood(self, basis: System, terms: int) -> Linear:
        reduced = reduction(self.operator, basis, self.points, terms)
        signal, rest = reduced.split(self.points.roots * self.signal)
        if self.ranked:
            projection = _ranked(self.operator, basis, self.points, terms)
            return projection.linear(reduced.matrix, signal, rest, self.noise_sd)

        def project(noise: Noise) -> Floats:
            if self.y is not None:
                return np.zeros((noise.seeds.size, signal.size))
            return reduced.coordinates(noise.values[:, : len(self.points.x)].T).T

        return Linear(
            matrix=reduced.matrix,
            signal=signal,
            rest=rest,
            noise_sd=self.noise_sd,
            width=len(self.points.x) if self.y is None else 0,
            project=project,
        )

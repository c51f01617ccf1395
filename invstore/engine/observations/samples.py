"""From where Af0 is observed to the data, in the form that costs least."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.bases.tensor import ProductAliasing
from invstore.engine.bases.trigonometric import Cosine
from invstore.engine.data import BetaLaw, Data, Sample
from invstore.engine.domains import cell_of
from invstore.engine.observations.integrated import Integrated
from invstore.engine.observations.scattered import Frame, Points, Scattered
from invstore.engine.observations.spectral import Lattice, Spectral
from invstore.engine.operators import DiagonalOperator, Operator
from invstore.engine.sequences.aliasing import UNALIASED, Aliasing, WeylAliasing
from invstore.engine.sequences.coefficients import Coefficients
from invstore.errors import LimitError

# On a finer grid than this, sums over the points are integrals to the engine's accuracy.
_FINE = 2**16
_FEW = 1024
_LARGEST_LATTICE = 2**22


def white_noise(operator: Operator, truth: Coefficients, beta: float, n: int, sigma: float) -> Data:
    given: dict[str, Any] = {"truth": truth, "beta": beta, "n": n, "sigma": sigma}
    if isinstance(operator, DiagonalOperator):
        return Spectral(operator=operator, aliasing=UNALIASED, **given)
    if operator.cells:
        return Scattered(operator=operator, points=_pooled(np.ones(operator.cells)), **given)
    return Integrated(operator=operator, **given)


@dataclass(frozen=True)
class Placed(Sample):
    """Any points."""

    x: Floats
    law: BetaLaw | None = None
    is_shared: bool = True  # By all seeds.

    def points(self, operator: Operator) -> Floats:
        return self.x

    def observe(self, operator: Operator, truth: Coefficients, beta: float, sigma: float) -> Data:
        points, frame, n = Points(self.x), None, len(self.x)
        if cells := operator.cells:
            points = _pooled(np.bincount(cell_of(self.x, cells), minlength=cells))
        elif self.is_shared and self.x.ndim == 1 and n > _FEW:
            # Moved to the midpoints of their ranks, the points make the cosines orthonormal.
            ranks = np.argsort(np.argsort(self.x, stable=True))
            frame = Frame(Cosine(), Points((ranks + 0.5) / n), most=n)
        given: dict[str, Any] = {"truth": truth, "beta": beta, "n": n, "sigma": sigma}
        return Scattered(operator=operator, sample=self, points=points, frame=frame, **given)


@dataclass(frozen=True)
class Regular(Sample):
    """The operator's grid, with this many points on each axis."""

    side: int
    law = (1.0, 1.0)

    @staticmethod
    def is_summed(operator: Operator) -> bool:
        """Whether the data need no pass over the points, so that n may be of any size."""
        return not isinstance(operator, DiagonalOperator) or bool(operator.image_basis.aliasing(1))

    def points(self, operator: Operator) -> Floats:
        return operator.image_domain.lattice(operator.image_basis.grid(self.side))

    def observe(self, operator: Operator, truth: Coefficients, beta: float, sigma: float) -> Data:
        n = self.side**operator.dimension
        given: dict[str, Any] = {"truth": truth, "beta": beta, "n": n, "sigma": sigma}
        given |= {"operator": operator, "sample": self}
        if cells := operator.cells:
            before = [-((cells - 2 * self.side * edge) // (2 * cells)) for edge in range(cells + 1)]
            return Scattered(points=_pooled(np.diff(before)), **given)
        if not isinstance(operator, DiagonalOperator):
            if n > _FINE:
                return Integrated(**given)
        elif isinstance(classes := operator.image_basis.aliasing(self.side), Aliasing):
            return Spectral(aliasing=classes, **given)
        elif isinstance(classes, ProductAliasing):
            aliased = 4 * math.sqrt(truth.energy(operator.singular_values, min(n, 2**50)))
            if n > _FINE // 4 and aliased < 2e-3 * sigma:
                return Spectral(aliasing=WeylAliasing(n), **given)
            if n > _LARGEST_LATTICE:
                raise LimitError(
                    f"the truth is so rough that its aliases matter on a grid of {n:,} points, "
                    f"and they can be summed only up to {_LARGEST_LATTICE:,}; use a larger beta"
                )
            return Lattice(aliasing=classes, **given)
        return Placed(self.points(operator), self.law).observe(operator, truth, beta, sigma)


def _pooled(counts: Ints | Floats) -> Points:
    """A point in each of so many equal cells that has any, weighted by its count."""
    held = np.flatnonzero(counts)
    return Points((held + 0.5) / counts.size, counts[held] / counts.sum())

"""From where Af0 is observed to the data, in the form that costs least."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.tensor import Tensor
from invstore.engine.bases.trigonometric import Trigonometric
from invstore.engine.data import BetaLaw, Data, Sample
from invstore.engine.observations.integrated import Integrated
from invstore.engine.observations.scattered import Points, Scattered
from invstore.engine.observations.spectral import Lattice, ProductAliasing, Spectral
from invstore.engine.operators import DiagonalOperator, Operator
from invstore.engine.sequences.aliasing import UNALIASED, GridAliasing, WeylAliasing
from invstore.engine.sequences.coefficients import Coefficients
from invstore.errors import LimitError

# On a finer grid than this, sums over the points are integrals to the engine's accuracy.
_FINE = 2**16
_FEW = 1024
_LARGEST_LATTICE = 2**22


def white_noise(operator: Operator, truth: Coefficients, beta: float, n: int, sigma: float) -> Data:
    if isinstance(operator, DiagonalOperator):
        return Spectral(
            operator=operator, truth=truth, beta=beta, n=n, sigma=sigma, aliasing=UNALIASED
        )
    if operator.cells:
        points = Points(operator.image_basis.grid(operator.cells))
        return Scattered(operator=operator, truth=truth, beta=beta, n=n, sigma=sigma, points=points)
    return Integrated(operator=operator, truth=truth, beta=beta, n=n, sigma=sigma)


@dataclass(frozen=True)
class Placed(Sample):
    """Any points."""

    x: Floats
    law: BetaLaw | None = None
    is_shared: bool = True  # By all seeds.

    def points(self, operator: Operator) -> Floats:
        return self.x

    def observe(self, operator: Operator, truth: Coefficients, beta: float, sigma: float) -> Data:
        return Scattered(
            operator=operator,
            truth=truth,
            beta=beta,
            n=len(self.x),
            sigma=sigma,
            sample=self,
            points=Points(self.x),
            ranked=self.is_shared and self.x.ndim == 1 and self.x.size > _FEW,
        )


@dataclass(frozen=True)
class Regular(Sample):
    """The operator's grid, with this many points on each axis."""

    side: int
    law = (1.0, 1.0)

    @staticmethod
    def is_summed(operator: Operator) -> bool:
        """Whether the data need no pass over the points, so that n may be of any size."""
        if isinstance(operator, DiagonalOperator):
            basis = operator.image_basis
            return isinstance(basis.axis if isinstance(basis, Tensor) else basis, Trigonometric)
        return True

    def points(self, operator: Operator) -> Floats:
        return operator.image_domain.lattice(operator.image_basis.grid(self.side))

    def observe(self, operator: Operator, truth: Coefficients, beta: float, sigma: float) -> Data:
        n, basis = self.side**operator.dimension, operator.image_basis
        given: dict[str, Any] = {"truth": truth, "beta": beta, "n": n, "sigma": sigma}
        given |= {"operator": operator, "sample": self}
        if not isinstance(operator, DiagonalOperator):
            if operator.cells:
                return Scattered(points=self._pooled(operator.cells), **given)
            if n > _FINE:
                return Integrated(**given)
        elif isinstance(basis, Trigonometric):
            return Spectral(aliasing=GridAliasing(basis, n), **given)
        elif isinstance(basis, Tensor) and isinstance(basis.axis, Trigonometric):
            aliased = 4 * math.sqrt(truth.energy(operator.singular_values, min(n, 2**50)))
            if n > _FINE // 4 and aliased < 2e-3 * sigma:
                return Spectral(aliasing=WeylAliasing(n), **given)
            if n > _LARGEST_LATTICE:
                raise LimitError(
                    f"the truth is so rough that its aliases matter on a grid of {n:,} points, "
                    f"and they can be summed only up to {_LARGEST_LATTICE:,}; use a larger beta"
                )
            aliasing = ProductAliasing(basis, GridAliasing(basis.axis, self.side))
            return Lattice(aliasing=aliasing, **given)
        return Placed(self.points(operator), self.law).observe(operator, truth, beta, sigma)

    def _pooled(self, cells: int) -> Points:
        """A point in each cell, weighted by the share of the midpoints that fall in it."""
        before = [-((cells - 2 * self.side * edge) // (2 * cells)) for edge in range(cells + 1)]
        return Points((np.arange(cells) + 0.5) / cells, np.diff(before) / self.side)

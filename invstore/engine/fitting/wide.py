"""Functions that force no boundary condition on [0, 1]^d, since they belong to a wider cube."""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, Ranks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.tensor import power
from invstore.engine.bases.trigonometric import Cosine, Sine
from invstore.engine.domains import Cube
from invstore.engine.operators import Operator

REACH = 0.25  # How far past each end they may be asked for values.


@dataclass(frozen=True)
class Wide(System):
    """The cosines of [−½, 1½]^d. Not orthonormal on [0, 1]^d."""

    dimension: int = 1

    def values(self, x: Floats, k: Ranks) -> Floats:
        return power(Cosine(), self.dimension).values(_inner(x), k)

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        return power(Cosine(), self.dimension).combine(_inner(x), coefficients)

    def frequency(self, k: Ranks) -> Floats:
        return power(Cosine(), self.dimension).frequency(k) / 2

    def integrals(self, x: Floats, terms: int) -> Floats:
        k = first(terms - 1)
        sines = Sine().values(_inner(np.append(0, x)), k)
        return np.column_stack([x, (sines[1:] - sines[0]) / (np.pi / 2 * k)])


@dataclass(frozen=True)
class Padded(System):
    """The coordinates, and then the wide cosines."""

    dimension: int = 1

    def values(self, x: Floats, k: Ranks) -> Floats:
        values = Wide(self.dimension).values(x, self._ranks(k))
        slopes = k <= self.dimension
        values[:, slopes] = x.reshape(len(x), -1)[:, k[slopes] - 1] - 0.5
        return values

    def frequency(self, k: Ranks) -> Floats:
        return Wide(self.dimension).frequency(self._ranks(k))

    def integrals(self, x: Floats, terms: int) -> Floats:
        return np.column_stack([(x**2 - x) / 2, Wide().integrals(x, terms - 1)])

    def _ranks(self, k: Ranks) -> Ranks:
        return np.asarray(np.maximum(k - self.dimension, 1))


def _inner(x: Floats) -> Floats:
    """Places [0, 1] in the middle half of itself."""
    return x / 2 + 1 / 4


def needs_other_basis(operator: Operator) -> bool:
    """Whether its own basis has a condition at a boundary, and it can be applied to another.

    The torus and the disc have no such condition. In several dimensions, only the identity takes
    more than products of its own basis.
    """
    has_ends = isinstance(operator.domain, Cube) and operator.basis.ends != ("equal", "equal")
    return has_ends and (operator.dimension == 1 or operator.smoothing == 0)

"""The functions of the default prior, which force no boundary condition, and their weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ranks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.tensor import power
from invstore.engine.bases.trigonometric import Cosine, Sine
from invstore.engine.domains import Cube
from invstore.engine.functions import View
from invstore.engine.operators import Operator, Volterra


def widened(x: Floats) -> Floats:
    """Places [0, 1] in the middle half of itself, away from any boundary condition."""
    return x / 2 + 1 / 4


@dataclass(frozen=True)
class Wide(System):
    """The cosines of [−½, 1½]. Not orthonormal on [0, 1]."""

    def values(self, x: Floats, k: Ranks) -> Floats:
        return Cosine().values(widened(x), k)

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        return Cosine().combine(widened(x), coefficients)


@dataclass(frozen=True)
class Padded(System):
    """The coordinates, then the cosines of the cube [−½, 1½]^d. Not orthonormal on [0, 1]^d."""

    dimension: int = 1

    def values(self, x: Floats, k: Ranks) -> Floats:
        values = power(Cosine(), self.dimension).values(widened(x), self._ranks(k))
        slopes = k <= self.dimension
        values[:, slopes] = x.reshape(len(x), -1)[:, k[slopes] - 1] - 0.5
        return values

    def frequency(self, k: Ranks) -> Floats:
        return power(Cosine(), self.dimension).frequency(self._ranks(k)) / 2

    def integrals(self, x: Floats, terms: int) -> Floats:
        """From 0 to x, in one dimension."""
        k = first(terms - 2)
        sines = Sine().values(widened(np.append(0, x)), k)
        return np.column_stack([(x**2 - x) / 2, x, (sines[1:] - sines[0]) / (np.pi / 2 * k)])

    def _ranks(self, k: Ranks) -> Ranks:
        return np.asarray(np.maximum(k - self.dimension, 1))


@dataclass(frozen=True)
class Columns:
    """The functions whose coefficients are fitted: any offset, then a plane, then the waves."""

    operator: Operator
    offset: bool
    waves: int

    @cached_property
    def system(self) -> System:
        """The torus and the disc have bases of their own with no condition at a boundary."""
        operator, ends = self.operator, self.operator.basis.ends
        if not isinstance(operator.domain, Cube) or ends == ("equal", "equal"):
            return operator.basis
        # In several dimensions, only the identity takes more than products of one basis.
        is_general = operator.dimension == 1 or operator.smoothing == 0
        return Padded(operator.dimension) if is_general else operator.basis

    @cached_property
    def frequencies(self) -> Floats:
        """Of the plane, which are zero, and of the waves, in radians."""
        plane = int(np.sum(self.system.frequency(first(8)) == 0)) or 1
        return np.pi * self.system.frequency(first(plane + self.waves))

    @property
    def width(self) -> int:
        return self.offset + self.frequencies.size

    @property
    def flat(self) -> int:
        """How many have a flat prior."""
        return self.width - self.waves

    def matern(self, order: float, length: float) -> Floats:
        """The sds of the waves in a Matérn process whose variance is about 1."""
        squares = (length * self.frequencies[-self.waves :]) ** 2
        spectrum = (1 + squares / (2 * order)) ** -(order + self.operator.dimension / 2)
        return np.asarray(np.sqrt(spectrum / spectrum.sum()))

    def __call__(self, view: View) -> Floats:
        system, terms = self.system, self.frequencies.size
        if not view.image:
            values = system.values(view.x, first(terms))
        elif type(self.operator) is Volterra and isinstance(system, Padded):
            values = system.integrals(view.x, terms)  # Faster, and valid outside the domain too.
        else:
            values = self.operator.image(system, view.x, terms)
        return np.insert(values, 0, view.image, axis=1) if self.offset else values

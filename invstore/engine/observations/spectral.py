"""Data in the operator's own coordinates: white noise, and regression on its grid."""

import math
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, Ints, first
from invstore.engine.bases.basis import System
from invstore.engine.data import Data, Linear
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.operators import DiagonalOperator
from invstore.engine.sequences.aliasing import Aliasing


@dataclass(frozen=True, kw_only=True)
class Spectral(Data):
    """One observation for each class of the operator's modes."""

    operator: DiagonalOperator
    aliasing: Aliasing
    sigma: float

    def decoupled(self, basis: System) -> Decoupled | None:
        return self._own if basis == self.operator.basis else None

    def likelihood(self, basis: System, terms: int) -> Linear:
        if basis != self.operator.basis:
            raise NotImplementedError
        k, rows = first(terms), min(terms, self.aliasing.classes)
        classes, weights = self.aliasing.locate(k)
        matrix = np.zeros((rows, terms))
        matrix[classes - 1, k - 1] = weights * self.operator.singular_values(1.0 * k)
        later = self.truth.rule(rows + 1, self.aliasing)
        rest = float(later.counts @ self._signal(later.ranks) ** 2)
        if self.aliasing.open_ended:
            rest += self.truth.remainder(lambda k: self.operator.singular_values(k) ** 2)
        return Linear(
            matrix=matrix,
            signal=self._signal(first(rows)),
            rest=rest,
            noise_sd=self._own.noise_sd,
            width=rows,
            project=lambda noise: noise.values[:, :rows],
        )

    @property
    def _own(self) -> Decoupled:
        return Decoupled(
            singular_values=self.operator.singular_values,
            truth=self.truth,
            aliasing=self.aliasing,
            noise_sd=self.sigma / math.sqrt(self.n),
        )

    def _signal(self, j: Ints) -> Floats:
        ranks, weights = self.aliasing.members(j, 1)
        k = ranks[:, 0].astype(float)
        own = weights[:, 0] * self.operator.singular_values(k) * self.truth(k)
        return own + self._own.aliased_signal(j, 1, np.ones_like, 1e-3)

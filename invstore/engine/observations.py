"""Data with Gaussian noise."""

import math
from dataclasses import dataclass

from invstore.engine.bases.basis import System
from invstore.engine.data import Data, Linear
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.sequences.aliasing import Aliasing


@dataclass(frozen=True, kw_only=True)
class Spectral(Data):
    """One observation for each class of the operator's modes."""

    aliasing: Aliasing
    sigma: float

    def decoupled(self, basis: System) -> Decoupled | None:
        if basis != self.operator.basis:
            return None
        return Decoupled(
            singular_values=self.operator.singular_values,
            truth=self.truth,
            aliasing=self.aliasing,
            noise_sd=self.sigma / math.sqrt(self.n),
        )

    def likelihood(self, basis: System, terms: int) -> Linear:
        raise NotImplementedError

"""White noise, and regression on a regular grid, under a diagonal operator."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints, Ranks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.tensor import ProductAliasing
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.observations.modal import Modal
from invstore.engine.sequences.aliasing import Aliasing
from invstore.engine.sequences.fourier import limit


@dataclass(frozen=True, kw_only=True)
class Spectral(Modal):
    """The classes are 1, 2, …, and their members lie in progressions."""

    aliasing: Aliasing

    def decoupled(self, basis: System) -> Decoupled | None:
        return self._own if basis == self.operator.basis else None

    @property
    def _own(self) -> Decoupled:
        return Decoupled(
            singular_values=self.operator.singular_values,
            truth=self.truth,
            aliasing=self.aliasing,
            noise_sd=self.noise_sd,
            least_head=self.operator.stepped_ranks,
        )

    def signals(self, classes: Ints) -> tuple[Floats, float]:
        return self._own.signal(first(classes.size), 1e-2), self._own.missed(classes.size)


@dataclass(frozen=True, kw_only=True)
class Lattice(Modal):
    """A grid in several dimensions. Its aliases lie in no progression, and are added one by one."""

    aliasing: ProductAliasing

    def signals(self, classes: Ints) -> tuple[Floats, float]:
        cells = self.aliasing.cell(classes)[0]
        return self._all[cells], float(np.sum(np.delete(self._all, cells) ** 2))

    @cached_property
    def _all(self) -> Floats:
        def folded(k: Ranks, terms: Floats) -> Floats:
            cells, weights = self.aliasing.cell(k)
            return np.bincount(cells, weights * terms, self.n) * math.sqrt(self.n)

        found = limit(folded, self.truth, self.operator.singular_values, self.tolerance)
        return found / math.sqrt(self.n)

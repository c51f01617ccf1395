"""What every basis offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, Ranks, chunks, first
from invstore.engine.part import Part
from invstore.engine.sequences.fourier import limit

if TYPE_CHECKING:
    from invstore.engine.operators import Operator
    from invstore.engine.sequences.coefficients import Coefficients


class System(ABC):
    """Orthonormal functions e_1, e_2, … on an operator's domain, from smooth to rough."""

    @abstractmethod
    def values(self, x: Floats, k: Ranks) -> Floats:
        """e_k(x), with a row for each x."""

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        """Σ c_k e_k(x) over the first terms, for a vector c or for each column of a matrix."""
        k = first(len(coefficients))
        return np.concatenate([self.values(x[i], k) @ coefficients for i in chunks(len(x), k.size)])

    def correlate(self, x: Floats, y: Floats, terms: int) -> Floats:
        """Σ_i e_k(x_i) y_i for k = 1…terms: the transpose of `combine`."""
        k = first(terms)
        return np.asarray(sum(self.values(x[i], k).T @ y[i] for i in chunks(len(x), terms)))

    def series(self, x: Floats, f: "Coefficients", h: RankFunction, tolerance: float) -> Floats:
        """Σ h(k) f_k e_k(x) over all k, with a root mean square error within the tolerance."""
        least = next((4**p for p in range(4, 10) if f.energy(h, 4**p // 2) <= tolerance**2), 4**10)
        return limit(lambda k, w: self.combine(x, w * h(1.0 * k) * f(k)), tolerance, least)


class Basis(Part):
    """A prior's choice of functions, whatever the domain."""

    @abstractmethod
    def on(self, operator: "Operator") -> System:
        """The functions on this operator's domain."""


class Eigen(Basis):
    """The operator's own φ_k."""

    kind = "eigen"

    def on(self, operator: "Operator") -> System:
        return operator.basis

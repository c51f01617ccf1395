"""What every operator offers."""

from abc import abstractmethod
from typing import ClassVar

from invstore.engine.arrays import Floats, Ranks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.trigonometric import Cosine
from invstore.engine.domains import Cube, Domain
from invstore.engine.part import Part
from invstore.engine.sequences.coefficients import Coefficients


class Operator(Part):
    """A linear map A. `basis` holds the φ_k in which truths are given, `image_basis` the ψ_k."""

    basis: ClassVar[System] = Cosine()
    image_basis: ClassVar[System] = Cosine()

    @property
    @abstractmethod
    def smoothing(self) -> float:
        """The order γ with ‖Aφ_k‖ ≍ k^(−γ/d); infinite if the problem is severely ill-posed."""

    @property
    def dimension(self) -> int:
        """The dimension d of the domain."""
        return 1

    @property
    def domain(self) -> Domain:
        """Where f lives."""
        return Cube(self.dimension)

    @property
    def image_domain(self) -> Domain:
        """Where Af lives, and so the design."""
        return self.domain

    @abstractmethod
    def image(self, system: System, x: Floats, terms: int) -> Floats:
        """A e_k(x) for the first terms of any system, with a row for each x."""

    @abstractmethod
    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        """Af(x) for f = Σ f_k φ_k."""

    def optimal_terms(self, n: int, beta: float) -> float:
        """The order of the number of terms at which bias and variance balance."""
        d = self.dimension
        return float(n ** (d / (2 * beta + 2 * self.smoothing + d)))


class DiagonalOperator(Operator):
    """An operator given by its singular system: Aφ_k = κ_k ψ_k."""

    @abstractmethod
    def singular_values(self, k: Ranks) -> Floats:
        """κ_k: not increasing, and smooth in k over the even and over the odd ranks."""

    def image(self, system: System, x: Floats, terms: int) -> Floats:
        if system != self.basis:
            raise NotImplementedError
        k = first(terms)
        values = self.image_basis.values(x, k)
        values *= self.singular_values(1.0 * k)
        return values

    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        return self.image_basis.series(x, f, self.singular_values, tolerance)

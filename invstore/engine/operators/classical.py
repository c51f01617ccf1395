"""Operators that a trigonometric basis diagonalises."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.bases.basis import System
from invstore.engine.bases.tensor import power
from invstore.engine.bases.trigonometric import Cosine, Fourier, QuarterCosine, QuarterSine, Sine
from invstore.engine.operators.operator import DiagonalOperator, Nature

Dimension = Annotated[int, Field(ge=1, le=3, description="The dimension of the domain.")]


class Isotropic(DiagonalOperator):
    """An operator on the interval, the square or the cube."""

    dim: Dimension = 1

    def on_a_line(self) -> Isotropic | None:
        return self.model_copy(update={"dim": 1}) if self.dim > 1 else None


class Identity(Isotropic):
    """Af = f: the direct problem."""

    kind = "identity"
    nature = Nature(0, unbounded=True)
    smoothing: ClassVar[float] = 0.0

    @property
    def basis(self) -> System:
        return power(Cosine(), self.dim)

    def singular_values(self, k: Ranks) -> Floats:
        return np.ones(k.shape)


class Volterra(DiagonalOperator):
    """Integration, Af(x) = ∫₀ˣ f(t) dt: recover a rate from its running total."""

    kind = "volterra"
    nature = Nature(1, unbounded=True)
    basis = QuarterCosine()
    image_basis = QuarterSine()
    smoothing: ClassVar[float] = 1.0

    def singular_values(self, k: Ranks) -> Floats:
        return 1 / (np.pi * (k - 0.5))

    def image(self, system: System, x: Floats, terms: int) -> Floats:
        if system == self.basis:
            return super().image(system, x, terms)
        return system.integrals(x, terms)


class Poisson(DiagonalOperator):
    """Af = u with −u″ = f and u(0) = u(1) = 0: recover a source from its potential."""

    kind = "poisson"
    nature = Nature(2)
    basis = Sine()
    smoothing: ClassVar[float] = 2.0

    def singular_values(self, k: Ranks) -> Floats:
        return np.asarray(1 / (np.pi * k) ** 2)


class Heat(DiagonalOperator):
    """Af = u(·, time) with ∂u/∂t = u″, u(·, 0) = f and cold ends: recover an initial state."""

    kind = "heat"
    basis = Sine()
    smoothing: ClassVar[float] = math.inf
    caveat: ClassVar[None] = None  # The theorems for an infinite γ are about these κ_k.

    time: float = Field(0.02, ge=1e-12, le=10, description="When the temperature is observed.")

    def singular_values(self, k: Ranks) -> Floats:
        return np.asarray(np.exp(-self.time * (np.pi * k) ** 2))


class Convolution(Isotropic):
    """A = (1 − Δ)^(−γ/2) on the torus: undo a blur."""

    kind = "convolution"

    gamma: float = Field(default=1.0, ge=0, le=20, description="The order of smoothing γ.")

    @property
    def basis(self) -> System:
        return power(Fourier(), self.dim)

    @property
    def smoothing(self) -> float:
        return self.gamma

    def singular_values(self, k: Ranks) -> Floats:
        return np.asarray((1 + (np.pi * self.basis.frequency(k)) ** 2) ** (-self.gamma / 2))

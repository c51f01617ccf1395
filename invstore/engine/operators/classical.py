"""Operators that a trigonometric basis diagonalises."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.bases.trigonometric import Cosine, Fourier, QuarterCosine, QuarterSine, Sine
from invstore.engine.operators.operator import DiagonalOperator

Dimension = Annotated[int, Field(ge=1, le=1, description="The dimension of the domain.")]


class Identity(DiagonalOperator):
    """Af = f: the direct problem."""

    kind = "identity"
    basis = image_basis = Cosine()
    smoothing: ClassVar[float] = 0.0

    dim: Dimension = 1

    def singular_values(self, k: Ranks) -> Floats:
        return np.ones(k.shape)


class Volterra(DiagonalOperator):
    """Integration, Af(x) = ∫₀ˣ f(t) dt: recover a rate from its running total."""

    kind = "volterra"
    basis = QuarterCosine()
    image_basis = QuarterSine()
    smoothing: ClassVar[float] = 1.0

    def singular_values(self, k: Ranks) -> Floats:
        return 1 / (np.pi * (k - 0.5))


class Poisson(DiagonalOperator):
    """Af = u with −u″ = f and u(0) = u(1) = 0: recover a source from its potential."""

    kind = "poisson"
    basis = image_basis = Sine()
    smoothing: ClassVar[float] = 2.0

    def singular_values(self, k: Ranks) -> Floats:
        return 1 / (np.pi * k) ** 2


class Heat(DiagonalOperator):
    """Af = u(·, time) with ∂u/∂t = u″, u(·, 0) = f and cold ends: recover an initial state."""

    kind = "heat"
    basis = image_basis = Sine()
    smoothing: ClassVar[float] = math.inf

    time: float = Field(0.02, ge=1e-12, le=10, description="When the temperature is observed.")

    def singular_values(self, k: Ranks) -> Floats:
        return np.exp(-self.time * (np.pi * k) ** 2)

    def optimal_terms(self, n: int, beta: float) -> float:
        """The last M at which the variance 1/(nκ_M²) is under the squared bias M^(−2β)."""
        k = np.geomspace(1, 1 + math.sqrt(math.log(n) / self.time), 4096)
        excess = 2 * self.time * (np.pi * k) ** 2 + 2 * beta * np.log(k)
        return math.floor(np.interp(math.log(n), excess, k))


class Convolution(DiagonalOperator):
    """A = (1 − d²/dx²)^(−γ/2) on the torus: undo a blur."""

    kind = "convolution"
    basis = image_basis = Fourier()

    gamma: float = Field(1.0, ge=0, le=20, description="The order of smoothing γ.")
    dim: Dimension = 1

    @property
    def smoothing(self) -> float:
        return self.gamma

    def singular_values(self, k: Ranks) -> Floats:
        frequency = np.floor(k / 2)
        return np.asarray((1 + (2 * np.pi * frequency) ** 2) ** (-self.gamma / 2))

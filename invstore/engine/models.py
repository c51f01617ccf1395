"""Observation models. A model never sees the prior, so all priors meet the same data."""

from abc import abstractmethod
from typing import TYPE_CHECKING, cast

import numpy as np

from invstore.engine.data import Data
from invstore.engine.observations import Spectral
from invstore.engine.operators import DiagonalOperator
from invstore.engine.part import Part, Role
from invstore.engine.sequences.aliasing import Aliasing, Unaliased

if TYPE_CHECKING:
    from invstore.engine.setting import Setting


class Model(Part):
    """How n observations arise from the truth."""

    def is_shared(self, setting: "Setting") -> bool:
        """Whether seeds differ only in their Gaussian noise, and so can share all other work."""
        return True

    def simulate(self, setting: "Setting", n: int, rng: np.random.Generator) -> Data:
        """The data, as a function of the noise. Whatever else is random comes from `rng`."""
        return Spectral(
            operator=cast(DiagonalOperator, setting.operator),
            truth=setting.truth.coefficients(setting.beta, setting.operator.dimension),
            beta=setting.beta,
            n=n,
            aliasing=self.aliasing(setting, n),
            sigma=setting.sigma,
        )

    @abstractmethod
    def aliasing(self, setting: "Setting", n: int) -> Aliasing:
        """Which modes the observations confuse."""


class Regression(Model):
    """Y_i = Af(x_i) + σ Z_i at n design points."""

    kind = "regression"

    def aliasing(self, setting: "Setting", n: int) -> Aliasing:
        return setting.design.aliasing(setting.operator, n)

    def unmet(self, setting: "Setting") -> str | None:
        # Rounded, so that β = 0.4 and γ = 0.1 fall on the boundary and not just past it.
        holder = setting.truth.holder(setting.beta, setting.operator.dimension)
        if round(holder + setting.operator.smoothing, 12) > 0:
            return None
        return (
            "regression evaluates Af0 at points, which needs beta + gamma > 1/2; here "
            f"beta = {setting.beta:g} and gamma = {setting.operator.smoothing:g}"
        )


class WhiteNoise(Model):
    """Y_k = κ_k f_k + σ n^(−½) Z_k for every k."""

    kind = "white_noise"

    def aliasing(self, setting: "Setting", n: int) -> Aliasing:
        return Unaliased()


MODELS = Role(Model, [Regression, WhiteNoise])

"""Observation models. A model never sees the prior, so all priors meet the same data."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING

from invstore.engine.aliasing import Aliasing, Unaliased
from invstore.engine.data import Decoupled
from invstore.engine.part import Part

if TYPE_CHECKING:
    from invstore.engine.setting import Setting


class Model(Part):
    """How n observations arise from the truth."""

    def simulate(self, setting: "Setting", n: int) -> Decoupled:
        """The data, as a function of the noise."""
        return Decoupled(
            singular_values=setting.operator.singular_values,
            truth=setting.truth.coefficients(setting.beta),
            aliasing=self.aliasing(setting, n),
            noise_sd=setting.sigma / math.sqrt(n),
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
        if round(setting.truth.holder(setting.beta) + setting.operator.smoothing, 12) > 0:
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


MODELS = (Regression, WhiteNoise)

"""Observation models. A model never sees the prior, so all priors meet the same data."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from invstore.engine.data import Data
from invstore.engine.designs import Design, Sizes
from invstore.engine.observations import white_noise
from invstore.engine.operators import Operator
from invstore.engine.part import Part, Role

if TYPE_CHECKING:
    from invstore.engine.setting import Setting


class Model(Part):
    """How n observations arise from the truth."""

    has_design: ClassVar[bool] = False

    def sizes(self, design: Design, operator: Operator) -> Sizes:
        """The n that it can have."""
        return design.sizes(operator) if self.has_design else Sizes()

    def is_shared(self, setting: "Setting") -> bool:
        """Whether seeds differ only in their Gaussian noise, and so can share all other work."""
        return not setting.design.is_random

    @abstractmethod
    def simulate(self, setting: "Setting", n: int, rng: np.random.Generator) -> Data:
        """The data, as a function of the noise. Whatever else is random comes from `rng`."""


class Regression(Model):
    """Y_i = Af(x_i) + σ Z_i at n design points."""

    kind = "regression"
    has_design = True

    def simulate(self, setting: "Setting", n: int, rng: np.random.Generator) -> Data:
        sample = setting.design.sample(setting.operator, n, rng)
        return sample.observe(setting.operator, setting.coefficients, setting.beta, setting.sigma)

    def unmet(self, setting: "Setting") -> str | None:
        operator = setting.operator
        # Rounded, so that β = 0.4 and γ = 0.1 fall on the boundary and not just past it.
        holder = setting.truth.holder(setting.beta, operator.dimension)
        if operator.cells or round(holder + operator.smoothing, 12) > 0:
            return None
        needed = "1/2" if operator.dimension == 1 else f"d/2 = {operator.dimension / 2:g}"
        return (
            f"regression evaluates Af0 at points, which needs beta + gamma > {needed}; here "
            f"beta = {setting.beta:g} and gamma = {operator.smoothing:g}"
        )


class WhiteNoise(Model):
    """Y_k = κ_k f_k + σ n^(−½) Z_k for every k."""

    kind = "white_noise"

    def simulate(self, setting: "Setting", n: int, rng: np.random.Generator) -> Data:
        return white_noise(setting.operator, setting.coefficients, setting.beta, n, setting.sigma)


MODELS = Role(Model, [Regression, WhiteNoise])

"""Gaussian priors of Sobolev type, and their mixtures over the scale or the smoothness."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.data import Data
from invstore.engine.hierarchy import Continuous, Fixed
from invstore.engine.part import Order, Scale
from invstore.engine.posterior import DISTANCES
from invstore.engine.priors.prior import Expansion

if TYPE_CHECKING:
    from invstore.engine.setting import Setting

Smoothness = Annotated[
    Order,
    Field(
        description='The Sobolev order of the draws, or "beta" for that of the truth.',
        json_schema_extra={"tie": "beta"},
    ),
]
Method = Annotated[
    Literal["hierarchical", "empirical"],
    Field(description="Integrate the hyperparameter out, or maximise the evidence."),
]


def sobolev(k: Ranks, smoothness: float, data: Data) -> Floats:
    """The sds k^(−½ − smoothness/d) of a prior with draws in H_s for every s < smoothness."""
    return np.asarray(k ** (-0.5 - smoothness / data.operator.dimension))


class Gaussian(Expansion):
    """Independent f_k ~ N(0, scale²·k^(−1−2·smoothness/d))."""

    kind = "gaussian"
    random_streams = ()

    smoothness: Smoothness = 1.0
    scale_exponent: float = Field(
        0.0, ge=-2, le=2, description="The scale is multiplied by n to this power."
    )

    @property
    def regularity(self) -> float:
        return self.smoothness

    def hierarchy(self, data: Data) -> Fixed:
        scale = self.scale * float(data.n) ** self.scale_exponent
        return Fixed(
            basis=self.basis.on(data.operator),
            operator=data.operator,
            scales=lambda k: scale * sobolev(k, self.smoothness, data),
        )


class GaussianMixture(Expansion):
    """The `gaussian` prior times τ, with τ^(−power) ~ Gamma(shape, rate)."""

    kind = "gaussian_mixture"
    random_streams = ()

    smoothness: Smoothness = 1.0
    power: float = Field(2.0, ge=0.1, le=10, description="Theorem 5.3 needs it to be at most 2.")
    shape: float = Field(1.0, ge=1e-3, le=1e6, description="The shape of the Gamma law.")
    rate: Scale = Field(1.0, description="The rate of the Gamma law.")
    method: Method = "hierarchical"

    @property
    def regularity(self) -> float:
        return self.smoothness

    def variables(self, setting: Setting) -> tuple[str, ...]:
        return (*DISTANCES, "posterior_scale")

    def hierarchy(self, data: Data) -> Continuous:
        def log_density(theta: Floats) -> Floats:
            log_gamma = math.log(self.rate) - self.power * theta
            constant = math.log(self.power) - math.lgamma(self.shape)
            return np.asarray(constant + self.shape * log_gamma - np.exp(log_gamma.clip(max=600)))

        return Continuous(
            basis=self.basis.on(data.operator),
            operator=data.operator,
            variable="posterior_scale",
            value=np.exp,
            log_density=log_density,
            scales=lambda t, k: math.exp(t) * self.scale * sobolev(k, self.smoothness, data),
            span=(-60, 60),
            step=0.3,
            empirical=self.method == "empirical",
        )


class GaussianAdaptive(Expansion):
    """The `gaussian` prior, with a smoothness that is exponential on [lower, upper]."""

    kind = "gaussian_adaptive"
    random_streams = ()

    rate: float = Field(1.0, ge=1e-6, le=100, description="The rate of the exponential law.")
    lower: Order = Field(0.1, description="The least smoothness.")
    upper: Order | None = Field(None, description="The greatest; by default max(1, log n).")
    method: Method = "hierarchical"

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.lower >= (self.upper or 1):
            raise ValueError("lower must be less than upper, which is at least 1 by default")
        return self

    @property
    def regularity(self) -> float:
        return self.lower

    def variables(self, setting: Setting) -> tuple[str, ...]:
        return (*DISTANCES, "posterior_smoothness")

    def hierarchy(self, data: Data) -> Continuous:
        length = math.log((self.upper or max(1, math.log(data.n))) / self.lower)

        def smoothness(theta: Floats) -> Floats:
            """Evenly in the logarithm, and approaching each end doubly exponentially."""
            return np.asarray(self.lower * np.exp(length * (1 + np.tanh(np.sinh(theta))) / 2))

        def log_density(theta: Floats) -> Floats:
            a = smoothness(theta)
            slope = a * length * np.cosh(theta) / (2 * np.cosh(np.sinh(theta)) ** 2)
            mass = -math.expm1(-self.rate * self.lower * math.expm1(length))
            return np.asarray(np.log(slope * self.rate / mass) - self.rate * (a - self.lower))

        return Continuous(
            basis=self.basis.on(data.operator),
            operator=data.operator,
            variable="posterior_smoothness",
            value=smoothness,
            log_density=log_density,
            scales=lambda t, k: self.scale * sobolev(k, float(smoothness(np.array(t))), data),
            span=(-4, 4),
            step=min(0.25, 0.6 / length),
            empirical=self.method == "empirical",
        )

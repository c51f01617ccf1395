"""Priors on f = Σ f_k φ_k."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.conjugate import Conjugate
from invstore.engine.data import Decoupled
from invstore.engine.part import Order, Part, Scale
from invstore.engine.posterior import LONG_NAMES, Inference

Smoothness = Annotated[
    Order,
    Field(
        description='The Sobolev order of the draws, or "beta" for that of the truth.',
        json_schema_extra={"tie": "beta"},
    ),
]


class Prior(Part):
    """A prior, and the way to its posterior."""

    variables: ClassVar[tuple[str, ...]] = tuple(LONG_NAMES)

    basis: Literal["eigen"] = Field("eigen", description="The φ_k: the operator's own.")

    @abstractmethod
    def infer(self, data: Decoupled) -> Inference:
        """The posterior, as a function of the noise."""


class Gaussian(Prior):
    """Independent f_k ~ N(0, scale²·k^(−1−2·smoothness))."""

    kind = "gaussian"

    smoothness: Smoothness = 1.0
    scale: Scale = Field(1.0, description="A factor on every coefficient.")

    def variances(self, k: Ranks) -> Floats:
        return self.scale**2 * k ** (-1 - 2 * self.smoothness)

    def infer(self, data: Decoupled) -> Inference:
        return Conjugate(data, self.variances)


PRIORS = (Gaussian,)

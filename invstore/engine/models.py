"""Observation models. A model never sees the prior, so all priors meet the same data."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from invstore.engine.counts.binary import BinaryData
from invstore.engine.counts.data import centred
from invstore.engine.counts.density import DensityData
from invstore.engine.counts.margins import crossing_smoothness, with_margin
from invstore.engine.counts.tallies import Tally
from invstore.engine.data import Data
from invstore.engine.designs import Design, Sizes
from invstore.engine.norms import Sobolev
from invstore.engine.observations import white_noise
from invstore.engine.operators import Operator
from invstore.engine.operators.classical import Identity
from invstore.engine.part import Part, Role
from invstore.engine.streams import CHAIN

if TYPE_CHECKING:
    from invstore.engine.setting import Setting


class Model(Part):
    """How n observations arise from the truth."""

    random_streams: ClassVar[tuple[str, ...]] = ("noise",)
    has_design: ClassVar[bool] = False
    is_gaussian: ClassVar[bool] = True  # Whether the data are Af and normal noise.
    estimates_density: ClassVar[bool] = False
    default_norm: ClassVar[str] = "l2"
    variables: ClassVar[tuple[str, ...]] = ()  # Those that it adds to the prior's.

    def sizes(self, design: Design, operator: Operator) -> Sizes:
        """The n that it can have."""
        return design.sizes(operator) if self.has_design else Sizes()

    def is_shared(self, setting: Setting) -> bool:
        """Whether seeds differ only in their Gaussian noise, and so can share all other work."""
        return not setting.design.is_random

    @abstractmethod
    def simulate(self, setting: Setting, n: int, rng: np.random.Generator) -> Data:
        """The data, as a function of the noise. Whatever else is random comes from `rng`."""


class Regression(Model):
    """Y_i = Af(x_i) + σ Z_i at n design points."""

    kind = "regression"
    has_design = True

    def simulate(self, setting: Setting, n: int, rng: np.random.Generator) -> Data:
        sample = setting.design.sample(setting.operator, n, rng)
        return sample.observe(setting.operator, setting.coefficients, setting.beta, setting.sigma)

    def unmet(self, setting: Setting) -> str | None:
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

    def simulate(self, setting: Setting, n: int, rng: np.random.Generator) -> Data:
        return white_noise(setting.operator, setting.coefficients, setting.beta, n, setting.sigma)


class Counting(Model):
    """A model on [0, 1] whose data are counts, drawn anew for each seed."""

    is_gaussian = False
    random_streams = ("binomial", "multinomial", *CHAIN)

    def is_shared(self, setting: Setting) -> bool:
        return False

    def unmet(self, setting: Setting) -> str | None:
        if setting.operator.dimension > 1:
            return f"the model {self.kind} lives on [0, 1], and so needs dim = 1"
        if setting.operator != Identity():
            name = setting.operator.kind
            return f"the model {self.kind} observes f itself, so the operator {name} means nothing"
        if setting.sigma != 1:
            return f"the model {self.kind} has no noise level, so sigma must be left at 1"
        if round(setting.truth.holder(setting.beta, 1), 12) <= 0:
            return (
                f"the model {self.kind} needs a bounded truth, which {setting.truth.kind} is only "
                f"for beta > 1/2; here beta = {setting.beta:g}"
            )
        return None


class Density(Counting):
    """A sample from the density 1 + c·g: g is the truth less its constant, and sup |c·g| = ½."""

    kind = "density"
    estimates_density = True
    default_norm = "hellinger"

    def simulate(self, setting: Setting, n: int, rng: np.random.Generator) -> Data:
        return DensityData.simulated(setting.coefficients, setting.beta, n, rng)

    def unmet(self, setting: Setting) -> str | None:
        if not setting.norm.measures_densities:
            return f"a density is measured in hellinger, l1, l2 or sup, not in {setting.norm.kind}"
        return super().unmet(setting)


class Binary(Counting):
    """Outcomes with P(Y = 1 | x) = Ψ(f(x)), where f0 = s·sign(g)·|g/s|^(1/margin).

    Here g is the truth less its constant, and s = sup |g|. So by default f0 = g.
    """

    kind = "binary"
    has_design = True
    variables = ("excess_risk",)

    link: Literal["logistic", "probit"] = Field("logistic", description="The function Ψ.")
    margin: float = Field(
        1.0, ge=0.1, le=10, description="The m with P(|Ψ(f0) − ½| ≤ t) of order t^m."
    )

    def sizes(self, design: Design, operator: Operator) -> Sizes:
        return Sizes() if design.law else super().sizes(design, operator)

    def simulate(self, setting: Setting, n: int, rng: np.random.Generator) -> Data:
        tally = Tally.drawn(setting.design, n, rng)
        truth = with_margin(centred(setting.coefficients), self.margin)
        return BinaryData.simulated(truth, setting.beta, tally, self.link, rng)

    def unmet(self, setting: Setting) -> str | None:
        most = crossing_smoothness(self.margin)
        if isinstance(setting.norm, Sobolev) and setting.norm.order >= most:
            return (
                f"with margin = {self.margin:g} the truth has a cusp, and is finite in the norm "
                f"sobolev only below the order {most:g}"
            )
        return super().unmet(setting)


MODELS = Role(Model, [Regression, WhiteNoise, Density, Binary])

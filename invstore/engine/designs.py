"""Where a regression function is observed."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from invstore.engine.arrays import Floats
from invstore.engine.data import BetaLaw, Sample
from invstore.engine.memory import remembered
from invstore.engine.observations import Placed, Regular
from invstore.engine.operators import Operator
from invstore.engine.part import Part, Role
from invstore.engine.quadrature import gauss_nodes

if TYPE_CHECKING:
    from invstore.engine.setting import Setting

MOST_POINTS = 10**7  # Where each point is held in memory.
Shape = Annotated[float, Field(ge=0.1, le=100)]


class Sizes(NamedTuple):
    """The sample sizes m^power from `least` to `most`."""

    power: int = 1
    least: int = 1
    most: int = 10**15

    def side(self, n: int) -> int:
        """The largest m with m^power ≤ n."""
        m = n if self.power == 1 else round(n ** (1 / self.power))
        return int(m - (m**self.power > n))

    def around(self, n: int) -> list[int]:
        """n alone if it is admitted, and else the nearest sizes on either side."""
        m = self.side(min(max(n, self.least), self.most))
        below, above = m**self.power, (m + 1) ** self.power
        return [below] if below >= n or above > self.most else [below, above]

    def refines(self, other: Sizes) -> bool:
        """Whether these are some of the other's sizes, over the same range."""
        return self.power % other.power == 0 and self[1:] == other[1:]

    def nearest(self, n: int) -> int:
        return min(self.around(n), key=lambda size: abs(size - n))


class Design(Part):
    """Points x_1, …, x_n in the domain of Af."""

    is_random: ClassVar[bool] = False
    suits_polynomials: ClassVar[bool] = False  # Whether they, not waves, interpolate at its points.

    @property
    def law(self) -> BetaLaw | None:
        """The law that each coordinate of the points follows as n grows, if there is one."""
        return None

    @abstractmethod
    def sample(self, operator: Operator, n: int, rng: np.random.Generator) -> Sample:
        """The points, for an n that `sizes` admits."""

    def sizes(self, operator: Operator) -> Sizes:
        return Sizes(most=MOST_POINTS)

    def caveat(self, operator: Operator) -> str | None:
        """Why the theorems on regression do not cover it, or None if they do."""
        return "Assumption 2.7 is not known for these points; invstore check measures it"

    def unmet(self, setting: Setting) -> str | None:
        if setting.model.has_design:
            return None
        return f"the model {setting.model.kind} has no design points, so {self.kind} means nothing"


class Grid(Design):
    """The midpoints (i − ½)/m on each axis, or i/m on the torus, with n = m^d."""

    kind = "grid"
    law: ClassVar[BetaLaw] = Regular.law

    def sample(self, operator: Operator, n: int, rng: np.random.Generator) -> Sample:
        return Regular(self.sizes(operator).side(n))

    def sizes(self, operator: Operator) -> Sizes:
        sizes = Sizes(operator.dimension)
        return sizes if Regular.is_summed(operator) else sizes._replace(most=MOST_POINTS)

    def caveat(self, operator: Operator) -> str | None:
        return None if Regular.is_summed(operator) else super().caveat(operator)

    def unmet(self, setting: Setting) -> None:
        """It is the default, also where there are no design points."""


class Gauss(Design):
    """The m Gauss–Legendre nodes on each axis, with n = m^d. They crowd towards the ends."""

    kind = "gauss"
    suits_polynomials = True
    law: ClassVar[BetaLaw] = (0.5, 0.5)

    def sample(self, operator: Operator, n: int, rng: np.random.Generator) -> Sample:
        nodes = gauss_nodes(self.sizes(operator).side(n))
        return Placed(operator.image_domain.lattice(nodes), self.law)

    def sizes(self, operator: Operator) -> Sizes:
        return Sizes(operator.dimension, most=MOST_POINTS)

    def caveat(self, operator: Operator) -> str:
        return "Assumption 2.7 fails: at Gauss nodes (10) holds only with quadrature weights"


class Random(Design):
    """Drawn anew for each seed, with each coordinate from Beta(a, b): uniform by default."""

    kind = "random"
    is_random = True

    a: Shape = Field(1.0, description="The density is proportional to x^(a − 1) near 0.")
    b: Shape = Field(1.0, description="The density is proportional to (1 − x)^(b − 1) near 1.")

    @classmethod
    def streams_at(cls, parameters: Mapping[str, Any]) -> tuple[str, ...]:
        return ("random",) if parameters["a"] == parameters["b"] == 1 else ("beta",)

    @property
    def law(self) -> BetaLaw:
        return self.a, self.b

    def sample(self, operator: Operator, n: int, rng: np.random.Generator) -> Sample:
        shape = (n,) if operator.dimension == 1 else (n, operator.dimension)
        u = rng.random(shape) if self.a == self.b == 1 else rng.beta(self.a, self.b, shape)
        return Placed(operator.image_domain.place(u), self.law, is_shared=False)

    def caveat(self, operator: Operator) -> str:
        return "Assumption 2.7 fails: random points come too close to each other for (10)"


class Listed(Design):
    """Your own points, which may repeat. Their number is the only n."""

    kind = "points"
    file_holds = "x"

    x: list[float] | list[list[float]] = Field(
        min_length=1, description="Numbers in [0, 1]; rows of d for d > 1, or (s, θ) for radon."
    )

    @model_validator(mode="after")
    def _has_equal_rows(self) -> Self:
        if len({len(row) for row in self.x if isinstance(row, list)}) > 1:
            raise ValueError("the points in x must all have the same number of coordinates")
        return self

    def sample(self, operator: Operator, n: int, rng: np.random.Generator) -> Sample:
        return Placed(_array(self))

    def sizes(self, operator: Operator) -> Sizes:
        return Sizes(least=len(self.x), most=len(self.x))

    def unmet(self, setting: Setting) -> str | None:
        wrong = setting.operator.image_domain.refuses(_array(self))
        return super().unmet(setting) or (wrong and f"the design {wrong}")


@remembered
def _array(design: Listed) -> Floats:
    x = np.array(design.x, float)
    return x[:, 0] if x.shape[1:] == (1,) else x


DESIGNS = Role(Design, [Grid, Gauss, Random, Listed])

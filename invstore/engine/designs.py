"""Where a regression function is observed."""

from abc import abstractmethod
from typing import cast

from invstore.engine.bases.trigonometric import Trigonometric
from invstore.engine.operators import Operator
from invstore.engine.part import Part, Role
from invstore.engine.sequences.aliasing import Aliasing, GridAliasing


class Design(Part):
    """Points x_1, …, x_n."""

    @abstractmethod
    def aliasing(self, operator: Operator, n: int) -> Aliasing:
        """The classes of modes whose images coincide at the points."""


class Grid(Design):
    """The midpoints (i − ½)/n of the interval, or i/n on the torus."""

    kind = "grid"

    def aliasing(self, operator: Operator, n: int) -> Aliasing:
        return GridAliasing(cast(Trigonometric, operator.image_basis), n)


DESIGNS = Role(Design, [Grid])

"""What every basis offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.part import Part

if TYPE_CHECKING:
    from invstore.engine.operators import Operator


class System(ABC):
    """Orthonormal functions e_1, e_2, … on an operator's domain, from smooth to rough."""

    @abstractmethod
    def values(self, x: Floats, k: Ranks) -> Floats:
        """e_k(x), with a row for each x."""


class Basis(Part):
    """A prior's choice of functions, whatever the domain."""

    @abstractmethod
    def on(self, operator: "Operator") -> System:
        """The functions on this operator's domain."""


class Eigen(Basis):
    """The operator's own φ_k."""

    kind = "eigen"

    def on(self, operator: "Operator") -> System:
        return operator.basis

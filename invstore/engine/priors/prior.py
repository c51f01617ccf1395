"""What every prior offers."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from invstore.engine.bases import BASES
from invstore.engine.bases.basis import Basis, Eigen, System
from invstore.engine.data import Data
from invstore.engine.hierarchy import Hierarchy
from invstore.engine.infer import infer
from invstore.engine.norms import Norm
from invstore.engine.operators import Operator
from invstore.engine.part import Part, Scale
from invstore.engine.posterior import DISTANCES, Inference
from invstore.engine.streams import CHAIN

if TYPE_CHECKING:
    from invstore.engine.setting import Setting

BasisChoice = Annotated[Basis, BASES, Field(description="The functions e_k of the expansion.")]


class Prior(Part):
    """A prior, and the way to its posterior."""

    @property
    def regularity(self) -> float:
        """Its draws have a finite Σ k^(2s/d) f_k² for every s below this."""
        return math.inf

    def system(self, operator: Operator) -> System | None:
        """The functions that its draws are sums of, if there are such."""
        return None

    def variables(self, setting: Setting) -> tuple[str, ...]:
        """The variables of the dataset that its cells have."""
        return DISTANCES

    def needs_chain(self, setting: Setting) -> bool:
        """Whether its cells come from a Markov chain, whatever n is."""
        return False

    @abstractmethod
    def infer(self, data: Data, norm: Norm) -> Inference:
        """The posterior, as a function of the noise."""


class Expansion(Prior):
    """f = Σ f_k e_k, with coefficients that are independent given a hyperparameter."""

    # A hierarchy may have any law.
    random_streams: ClassVar[tuple[str, ...]] = CHAIN

    basis: BasisChoice = Eigen()
    scale: Scale = Field(1.0, description="A factor on every coefficient.")

    @abstractmethod
    def hierarchy(self, data: Data) -> Hierarchy:
        """The law of the coefficients. Of the data it reads only their size and their operator."""

    def system(self, operator: Operator) -> System:
        return self.basis.on(operator)

    def needs_chain(self, setting: Setting) -> bool:
        return not setting.model.is_gaussian

    def infer(self, data: Data, norm: Norm) -> Inference:
        return infer(self.hierarchy(data), data, norm)

    def unmet(self, setting: Setting) -> str | None:
        return self.basis.unmet(setting)

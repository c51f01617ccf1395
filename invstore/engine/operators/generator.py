"""The operator that turns a norm into a problem of least squares."""

from pydantic import InstanceOf

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.bases.basis import System
from invstore.engine.domains import Domain
from invstore.engine.operators.operator import DiagonalOperator, Operator


class Generator(DiagonalOperator):
    """L^order, with Lφ_k = k^(1/d) φ_k, so that ‖L^s f‖ = ‖f‖_s. The order 0 is the identity."""

    kind = "generator"

    system: InstanceOf[System]
    where: InstanceOf[Domain]
    order: float

    @classmethod
    def of(cls, operator: Operator, order: float = 0.0) -> Generator:
        return cls(system=operator.basis, where=operator.domain, order=order)

    @property
    def basis(self) -> System:
        return self.system

    @property
    def domain(self) -> Domain:
        return self.where

    @property
    def smoothing(self) -> float:
        return -self.order

    def singular_values(self, k: Ranks) -> Floats:
        return k ** (self.order / self.dimension)

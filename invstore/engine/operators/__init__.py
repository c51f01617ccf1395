"""Forward operators A."""

from invstore.engine.operators.classical import Convolution, Heat, Identity, Poisson, Volterra
from invstore.engine.operators.operator import DiagonalOperator, Operator
from invstore.engine.part import Role

__all__ = [
    "OPERATORS",
    "Convolution",
    "DiagonalOperator",
    "Heat",
    "Identity",
    "Operator",
    "Poisson",
    "Volterra",
]

OPERATORS = Role(Operator, [Identity, Volterra, Poisson, Heat, Convolution])

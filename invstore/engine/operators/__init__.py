"""Forward operators A."""

from invstore.engine.operators.classical import Convolution, Heat, Identity, Poisson, Volterra
from invstore.engine.operators.matrix import Matrix
from invstore.engine.operators.operator import DiagonalOperator, IntegralOperator, Operator
from invstore.engine.operators.tomography import Abel, Radon
from invstore.engine.part import Role

__all__ = [
    "OPERATORS",
    "Abel",
    "Convolution",
    "DiagonalOperator",
    "Heat",
    "Identity",
    "IntegralOperator",
    "Matrix",
    "Operator",
    "Poisson",
    "Radon",
    "Volterra",
]

OPERATORS = Role(Operator, [Identity, Volterra, Poisson, Heat, Convolution, Abel, Radon, Matrix])

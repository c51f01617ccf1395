"""The classes from which to build a part of your own. See docs/own-parts.md."""

from invstore.engine.bases.basis import System
from invstore.engine.bases.named import Explicit as Basis
from invstore.engine.bases.trigonometric import Cosine, Fourier, QuarterCosine, QuarterSine, Sine
from invstore.engine.hierarchy import Continuous, Fixed, Truncated
from invstore.engine.laws import Law
from invstore.engine.operators.kernel import KernelOperator
from invstore.engine.operators.operator import DiagonalOperator, IntegralOperator, Nature
from invstore.engine.priors.prior import Expansion
from invstore.engine.sequences.coefficients import Spikes, Wave
from invstore.engine.truths import Truth

__all__ = [
    "Basis",
    "Continuous",
    "Cosine",
    "DiagonalOperator",
    "Expansion",
    "Fixed",
    "Fourier",
    "IntegralOperator",
    "KernelOperator",
    "Law",
    "Nature",
    "QuarterCosine",
    "QuarterSine",
    "Sine",
    "Spikes",
    "System",
    "Truncated",
    "Truth",
    "Wave",
]

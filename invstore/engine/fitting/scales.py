"""The factor that a prior gets when its scale is not given, so that it can adapt."""

import math

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy

SPAN = (-40, 40)  # Of its logarithm.
_SD = 5
_VARIABLE = "posterior_scale"


def log_scale_density(t: Floats) -> Floats:
    """Of its logarithm t, which is normal."""
    return -((t / _SD) ** 2) / 2 - math.log(math.sqrt(2 * math.pi) * _SD)


def has_scale(prior: Hierarchy) -> bool:
    """Whether the prior has a random factor of its own."""
    return isinstance(prior, Continuous) and prior.variable == _VARIABLE


def with_free_scale(prior: Hierarchy) -> Hierarchy:
    """The factor as the hyperparameter of a prior that has none."""
    if not isinstance(prior, Fixed):
        return prior
    return Continuous(
        operator=prior.operator,
        basis=prior.basis,
        law=prior.law,
        variable=_VARIABLE,
        value=np.exp,
        log_density=log_scale_density,
        scales=lambda t, k: math.exp(t) * prior.scales(k),
        span=SPAN,
        step=0.3,
        empirical=False,
    )

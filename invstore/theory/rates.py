"""Predicted and minimax exponents, with their source or the assumption that fails.

"The paper" is doi:10.1007/s13171-024-00342-0. Its α is smoothness + ½.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum
from functools import singledispatch

from invstore.engine.models import Regression
from invstore.engine.priors.gaussian import Gaussian
from invstore.engine.priors.prior import Prior
from invstore.engine.setting import Setting

# Raised whenever a prediction changes, so that declaring again stores the new one.
VERSION = 1


class Target(Enum):
    """The quantities that have rates, each with the variables that measure it."""

    DISTANCE = ("radius", "error")
    SPREAD = ("spread", "credible_radius")
    PREDICTION = ("prediction_error",)


@dataclass(frozen=True, kw_only=True)
class Rate:
    """A bound base^(−predicted)·(log n)^log_power, where the base is n or log n."""

    predicted: float | None = None
    minimax: float | None = None
    log_power: float = 0.0
    base: str = "n"
    claim: str = ""
    source: str


def predict(setting: Setting, target: Target) -> Rate:
    """The rate at which the target falls in this setting."""
    if reason := setting.unmet():
        return Rate(source=reason)
    beta, gamma = setting.beta, setting.operator.smoothing
    rate = _rate(setting.prior, setting, target)
    if gamma == math.inf:
        if target is Target.PREDICTION:
            return replace(rate, minimax=0.5)
        return replace(rate, minimax=beta / 2, base="log n")
    seen = beta + gamma if target is Target.PREDICTION else beta
    return replace(rate, minimax=seen / (2 * beta + 2 * gamma + 1))


@singledispatch
def _rate(prior: Prior, setting: Setting, target: Target) -> Rate:
    return Rate(source=f"no theorem covers the prior {prior.kind}")


@_rate.register
def _gaussian(prior: Gaussian, setting: Setting, target: Target) -> Rate:
    a, gamma = prior.smoothness, setting.operator.smoothing
    order = a if target is Target.SPREAD else min(a, setting.beta)
    claim = "exact, pointwise in smoothness"
    if gamma == math.inf:
        source = "Knapik, van der Vaart and van Zanten, 2013"
        if target is Target.PREDICTION:
            claim = "up to logarithms, pointwise in smoothness"
            return Rate(predicted=0.5, log_power=0.25, claim=claim, source=source)
        return Rate(predicted=order / 2, claim=claim, source=source)
    source = "Theorem 5.1"
    if a + gamma <= 0.5:
        if isinstance(setting.model, Regression):
            return Rate(source="Theorem 5.1 needs smoothness + gamma > 1/2")
        source = "Knapik, van der Vaart and van Zanten, 2011"
    if target is Target.PREDICTION:
        order += gamma
    return Rate(predicted=order / (2 * a + 2 * gamma + 1), claim=claim, source=source)

"""Predicted and minimax exponents, with their source or the assumption that fails."""

import math
from dataclasses import replace

from invstore.engine.models import Regression
from invstore.engine.setting import Setting
from invstore.theory import counts, priors, scope
from invstore.theory.rate import Rate, Target

# Raised whenever a prediction changes, so that declaring again stores the new one.
VERSION = 1


def predict(setting: Setting, target: Target) -> Rate:
    """The rate at which the target falls in this setting."""
    if reason := setting.unmet():
        return Rate(source=reason)
    if not setting.model.is_gaussian:
        return counts.rate(setting, target)
    if target is Target.RISK:
        return Rate(source="only a classifier has an excess risk")
    return scope.confined(_of_prior(setting, target), setting, target)


def _of_prior(setting: Setting, target: Target) -> Rate:
    problem = priors.Problem(
        beta=setting.beta,
        gamma=setting.operator.smoothing,
        d=setting.operator.dimension,
        target=target,
        discrete=isinstance(setting.model, Regression),
        order=scope.sobolev_order(setting),
    )
    rate = priors.rate(setting.prior, problem)
    if problem.gamma < math.inf:
        return replace(rate, minimax=problem.minimax(setting.beta))
    if target is Target.PREDICTION:
        return replace(rate, minimax=0.5)
    return replace(rate, minimax=(setting.beta + problem.gain) / 2, base="log n")

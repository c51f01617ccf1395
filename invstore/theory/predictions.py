"""Predicted and minimax exponents, with their source or the assumption that fails.

The prior has a rate in L². The norm changes it, and any other part may put it out of reach.
"""

import math
from dataclasses import replace

from invstore.engine.setting import Setting
from invstore.theory import bases, counts, norms, priors
from invstore.theory.rate import Rate, Target

# Raised whenever a prediction changes, so that declaring again stores the new one.
VERSION = 2


def predict(setting: Setting, target: Target) -> Rate:
    """The rate at which the target falls in this setting."""
    if reason := setting.unmet() or setting.operator.caveat:
        return Rate(source=reason)
    if target is Target.RISK:
        return counts.risk(predict(setting, Target.PREDICTION))
    rate = _of_prior(setting, target)
    if target is not Target.PREDICTION:
        rate = norms.rate(setting.norm, rate, setting, target)
    reason = bases.caveat(setting, target) or _design_caveat(setting)
    return rate.withheld(reason) if reason else rate


def _of_prior(setting: Setting, target: Target) -> Rate:
    model = setting.model
    problem = priors.Problem(
        beta=setting.beta,
        gamma=setting.operator.smoothing,
        d=setting.operator.dimension,
        target=target,
        discrete=model.is_gaussian and model.has_design,
        order=norms.order(setting.norm),
    )
    rate = (priors.rate if model.is_gaussian else counts.rate)(setting.prior, problem)
    if problem.gamma < math.inf:
        return replace(rate, minimax=problem.minimax(setting.beta))
    if target is Target.PREDICTION:
        return replace(rate, minimax=0.5)
    return replace(rate, minimax=(setting.beta + problem.gain) / 2, base="log n")


def _design_caveat(setting: Setting) -> str | None:
    model, design = setting.model, setting.design
    if not model.has_design:
        return None
    return design.caveat(setting.operator) if model.is_gaussian else counts.caveat(design)

"""Predicted and minimax exponents, with their source or the assumption that fails.

The truth and the norm make a problem, in which the prior has a rate. Any other part may put that
rate out of reach.
"""

import math
from dataclasses import replace

from invstore.engine.bases.basis import System
from invstore.engine.priors.gaussian import Gaussian
from invstore.engine.setting import Setting
from invstore.theory import bases, counts, designs, norms, priors, severe, truths
from invstore.theory.orders import Decomposition
from invstore.theory.priors import Problem
from invstore.theory.rate import Rate, Target

# Raised whenever a prediction changes, so that declaring again stores the new one.
VERSION = 2


def predict(setting: Setting, target: Target) -> Rate:
    """The rate at which the target falls in this setting."""
    if target is Target.RISK:
        return counts.risk(predict(setting, Target.PREDICTION), setting)
    problem = pose(setting, target)
    if isinstance(problem, str):
        return Rate(source=problem)
    if reason := caveat(setting, problem):
        return _with_minimax(Rate(source=reason), setting, problem)
    rate = (_in_gaussian_noise if setting.model.is_gaussian else _from_counts)(setting, problem)
    rate = _with_minimax(rate, setting, problem).annotated(problem.loss.remark)
    if problem.discrete and setting.design.caveat(setting.operator):
        return rate.annotated(", carried over to a design outside Assumption 2.7")
    return rate


def pose(setting: Setting, target: Target) -> Problem | str:
    """The orders on which the target's rate depends, or why it has none."""
    model, operator = setting.model, setting.operator
    if reason := setting.unmet() or operator.caveat:
        return reason
    gamma, truth = operator.smoothing, truths.smoothness(setting, bases.foreign(setting))
    truth = counts.simulated(truth, model)
    if target is Target.PREDICTION:
        loss: norms.Loss | str = norms.quadratic(truth, gamma)
    else:
        loss = norms.loss(setting.norm, truth, setting)
    if isinstance(loss, str):
        return loss
    return Problem(
        beta=setting.beta,
        gamma=gamma,
        d=operator.dimension,
        target=target,
        discrete=model.is_gaussian and model.has_design,
        truth=truth,
        loss=loss,
    )


def decompose(setting: Setting, problem: Problem) -> Decomposition | str:
    """The orders of the bias and the noise under Gaussian errors, or the assumption that fails."""
    if problem.gamma == math.inf:
        return severe.decompose(setting.prior, problem)
    return priors.decompose(setting.prior, problem)


def caveat(setting: Setting, problem: Problem) -> str | None:
    """Why the prior's basis or the design puts the rate out of reach, if it does."""
    basis = bases.foreign(setting)
    return (basis and _basis_caveat(basis, setting, problem)) or _design_caveat(setting, problem)


def _in_gaussian_noise(setting: Setting, problem: Problem) -> Rate:
    found = decompose(setting, problem)
    if isinstance(found, str):
        return Rate(source=found)
    return found.rate(problem.target, severe=problem.gamma == math.inf)


def _from_counts(setting: Setting, problem: Problem) -> Rate:
    """These rates are those in L² at the declared β, and so only bound any that may be faster."""
    if problem.loss.pointwise and not isinstance(setting.prior, Gaussian):
        return Rate(source="at a point or in the norm sup, only a gaussian prior has a known rate")
    rate = counts.rate(setting.prior, problem)
    return rate if problem.loss.sharp and problem.truth.beta == problem.beta else rate.as_bound()


def _with_minimax(rate: Rate, setting: Setting, problem: Problem) -> Rate:
    """The best rate over all truths of the declared smoothness, in the base of this one."""
    beta, loss = problem.beta, problem.loss
    if problem.gamma < math.inf:
        if not loss.pointwise:
            return replace(rate, minimax=problem.minimax(beta))
        holder = min(setting.truth.holder(beta, problem.d), beta)
        return replace(rate, minimax=holder * problem.resolution(holder))
    if loss.pointwise:
        return rate
    if problem.target is Target.PREDICTION:
        return replace(rate, minimax=0.5)
    if rate.predicted is not None and rate.base == "n":
        return replace(rate, minimax=0.0)
    return replace(rate, minimax=(beta + loss.gain) / 2, base="log n")


def _basis_caveat(basis: System, setting: Setting, problem: Problem) -> str | None:
    """A truth that is smooth without limit gets the rate of as much as the basis can use."""
    beta = problem.truth.beta
    needed = 0 if problem.target is Target.SPREAD or beta == math.inf else beta
    order = max(problem.gamma, abs(norms.order(setting.norm)))
    return bases.caveat(basis, setting.operator.basis, needed, order)


def _design_caveat(setting: Setting, problem: Problem) -> str | None:
    model, design = setting.model, setting.design
    if not model.has_design:
        return None
    if not model.is_gaussian:
        return counts.caveat(design)
    return None if designs.is_regular(setting, problem.loss) else design.caveat(setting.operator)

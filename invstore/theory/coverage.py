"""The limit of the frequentist coverage of credible balls and intervals.

A posterior's spread exceeds the sd of its mean, so the bias decides (after Knapik, van der Vaart
and van Zanten, 2011 and 2013). The limits between 0 and 1 are our own calculation.
"""

import math
from statistics import NormalDist

from invstore.engine.norms import L2, Point, Sobolev
from invstore.engine.priors.gaussian import Gaussian
from invstore.engine.setting import Setting
from invstore.engine.truths import Oscillating, Power
from invstore.theory import bases, predictions
from invstore.theory.priors import Problem
from invstore.theory.rate import Target

_NORMAL = NormalDist()


def limit(setting: Setting) -> float | None:
    """What the mean of `covered` tends to as n grows, or None if that is not known."""
    prior, problem = setting.prior, predictions.pose(setting, Target.RADIUS)
    if isinstance(problem, str) or not setting.model.is_gaussian:
        return None
    found = predictions.decompose(setting, problem)
    if isinstance(found, str) or predictions.caveat(setting, problem):
        return None
    bias, spread = found.bias, found.spread
    if bias.size > spread.size:
        return 0.0 if bias.sharp and "covered" in setting.variables else None
    if not isinstance(prior, Gaussian) or bases.foreign(setting):
        return None
    if isinstance(setting.norm, Point):
        return _interval(prior, problem, setting.level) if bias.size < spread.size else None
    # In a norm that is weak enough, a few terms make the distance, and it does not concentrate.
    if not isinstance(setting.norm, L2 | Sobolev) or problem.loss.gain > problem.gamma:
        return None
    return 1.0 if bias.size < spread.size else _matched_ball(prior, problem, setting)


def _interval(prior: Gaussian, problem: Problem, level: float) -> float:
    """The variance of the mean is the share 2(a + gain)/(2a + 2γ + d) of the posterior's."""
    share = 2 * (prior.smoothness + problem.loss.gain) * problem.resolution(prior.smoothness)
    return 2 * _NORMAL.cdf(_NORMAL.inv_cdf((1 + level) / 2) / math.sqrt(share)) - 1


def _matched_ball(prior: Gaussian, problem: Problem, setting: Setting) -> float | None:
    """At smoothness = β the ball covers if f0 is smaller than a draw from the prior.

    If it is as large, the squared error and the squared distance of a draw have one mean. They are
    both nearly normal, and the ratio of their variances is one of Beta integrals.
    """
    truth = setting.truth
    if prior.scale_exponent or not (type(truth) is Power or type(truth) is Oscillating):
        return None
    size = abs(truth.amplitude) / (1 if type(truth) is Power else math.sqrt(2))
    if not math.isclose(size, prior.scale):
        return float(size < prior.scale)
    if type(truth) is not Power or problem.gamma == math.inf:
        return None
    a = prior.smoothness
    c = (problem.d + 4 * (a + problem.loss.gain)) * problem.resolution(a)
    return _NORMAL.cdf(_NORMAL.inv_cdf(setting.level) / math.sqrt(1 - (3 - c) * (2 - c) / 6))

"""From the rate in L² to that in each norm."""

import math
from dataclasses import replace
from functools import singledispatch

from invstore.engine.norms import L1, L2, Designed, Empirical, Hellinger, Norm, Point, Sobolev, Sup
from invstore.engine.setting import Setting
from invstore.theory import priors
from invstore.theory.rate import Rate, Target, bound


def order(norm: Norm) -> float:
    """How many derivatives it takes, which the rate of a prior allows for."""
    return norm.order if isinstance(norm, Sobolev) else 0.0


@singledispatch
def rate(norm: Norm, found: Rate, setting: Setting, target: Target) -> Rate:
    """The rate in this norm, given the one that was found for the prior."""
    return Rate(source=f"no theorem covers the norm {norm.kind}")


@rate.register
def _as_l2(
    norm: L2 | Empirical | Designed | Hellinger, found: Rate, setting: Setting, target: Target
) -> Rate:
    return found


@rate.register
def _sobolev(norm: Sobolev, found: Rate, setting: Setting, target: Target) -> Rate:
    if norm.order < -setting.operator.smoothing:
        return Rate(source="the theorems reach no norm weaker than that of Af: order >= -gamma")
    return found.annotated(", applied to L^s f") if norm.order else found


@rate.register
def _l1(norm: L1, found: Rate, setting: Setting, target: Target) -> Rate:
    """A bias that is concentrated at a cusp counts for less than in L²."""
    return found.annotated("; the rate in l2 bounds that in l1")


@rate.register
def _point(norm: Point, found: Rate, setting: Setting, target: Target) -> Rate:
    """The variance at a point is the squared spread in L², but the bias follows Hölder's order."""
    smoothness, operator = priors.fixed_smoothness(setting.prior), setting.operator
    if operator.smoothing == math.inf:
        return Rate(source="under a severely smoothing operator, no rate is known at a point")
    if smoothness is None:
        return Rate(source="at a point, only an unscaled gaussian prior has a known rate")
    holder = min(setting.truth.holder(setting.beta, operator.dimension), setting.beta)
    minimax = holder / (2 * holder + 2 * operator.smoothing + operator.dimension)
    found = replace(found, minimax=minimax)
    if target is not Target.SPREAD and smoothness > holder:
        return found.withheld("the bias at a point follows the smoothness of f0 at that point")
    if found.predicted is None:
        return found
    return replace(found, source=f"{priors.KNAPIK}, 2011, on linear functionals")


@rate.register
def _sup(norm: Sup, found: Rate, setting: Setting, target: Target) -> Rate:
    """As at the worst point, and the largest of many normal errors costs a root of a logarithm."""
    if setting.operator.smoothing == math.inf:
        return Rate(source="under a severely smoothing operator, no rate is known in the norm sup")
    found = _point(Point(at=0.5), found, setting, target).annotated(", at the worst point")
    if found.predicted is None:
        reason = "in the norm sup, only an unscaled gaussian prior no smoother than f0 has a rate"
        return found.withheld(reason)
    worst = bound(found.predicted, found.source, adaptive=False, log_power=0.5)
    return replace(worst, minimax=found.minimax)

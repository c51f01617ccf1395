"""Where the rates of the priors hold: for which operators, bases, designs and norms."""

import math
from dataclasses import replace
from functools import singledispatch

from invstore.engine.bases.basis import System
from invstore.engine.designs import Design, Gauss, Grid, Random
from invstore.engine.norms import L1, L2, Designed, Empirical, Hellinger, Norm, Point, Sobolev, Sup
from invstore.engine.observations import Regular
from invstore.engine.operators import Abel, DiagonalOperator, Operator
from invstore.engine.priors.gaussian import Gaussian
from invstore.engine.setting import Setting
from invstore.theory.rate import Rate, Target


def confined(rate: Rate, setting: Setting, target: Target) -> Rate:
    """The rate, if its theorem covers the setting, or else the assumption that fails."""
    if reason := _operator(setting.operator):
        return Rate(source=reason)
    rate, reason = in_norm_and_basis(rate, setting, target), None
    if setting.model.has_design and not _basis(setting, target):
        reason = _design(setting.design, setting.operator)
    return _withheld(rate, reason) if reason else rate


def in_norm_and_basis(rate: Rate, setting: Setting, target: Target) -> Rate:
    """The part of `confined` that holds in every model."""
    if target is not Target.PREDICTION:
        rate = _in_norm(setting.norm, rate, setting, target)
    reason = _basis(setting, target)
    return _withheld(rate, reason) if reason else rate


def sobolev_order(setting: Setting) -> float:
    """How many derivatives the norm takes."""
    return setting.norm.order if isinstance(setting.norm, Sobolev) else 0.0


def _withheld(rate: Rate, reason: str) -> Rate:
    return Rate(source=reason, minimax=rate.minimax, base=rate.base)


def _operator(operator: Operator) -> str | None:
    if isinstance(operator, DiagonalOperator):
        return None
    if operator.cells:
        return "Assumption 2.4 fails: a matrix has a finite rank, so it is not injective"
    if isinstance(operator, Abel):
        return "Assumption 2.4 fails: abel smooths by gamma = 1/2, but by 1 at the centre r = 0"
    return f"Assumption 2.4 is not known for {operator.kind}; invstore check measures it"


def _basis(setting: Setting, target: Target) -> str | None:
    """The prior's basis generates a scale of its own, in which f0 and A must have their orders."""
    own, basis = setting.operator.basis, setting.prior.system(setting.operator)
    if basis is None or basis == own:
        return None
    if basis.ends is None or own.ends is None:
        return "Assumption 2.2 is not known for this basis; invstore check measures it"
    if basis.gram(4) is not None:
        return "Assumption 2.2 fails: the basis is orthonormal under a weight, and not in L2"
    beta = 0 if target is Target.SPREAD else setting.beta
    order = max(setting.operator.smoothing, abs(sobolev_order(setting)))
    jackson, why = _jackson(basis, own)
    if jackson < beta or jackson <= order:
        needed = f"beta = {beta:g}" if jackson < beta else f"order {order:g}"
        return (
            f"Assumption 2.2 fails: Jackson's inequality (6) holds only up to s = {jackson:g}, "
            f"short of {needed}, because {why}"
        )
    bernstein, why = _bernstein(basis, own, order)
    if order and bernstein <= order:
        return (
            f"Assumption 2.2 fails: Bernstein's inequality (7) holds only below s = {bernstein:g}, "
            f"short of order {order:g}, because {why}"
        )
    return None


def _jackson(basis: System, own: System) -> tuple[float, str]:
    moments = f"the basis reproduces polynomials only up to degree {basis.exactness - 1:g}"
    ends = "the basis has boundary conditions that the operator's functions lack"
    return min((basis.exactness, moments), (own.order_within(basis), ends))


def _bernstein(basis: System, own: System, order: float) -> tuple[float, str]:
    return min(
        (basis.regularity, "the basis is no smoother than that"),
        (basis.order_within(own), "the basis lacks the operator's boundary conditions"),
        (0.5 if basis.growth(order) > order else math.inf, "polynomials steepen towards the ends"),
    )


def _design(design: Design, operator: Operator) -> str | None:
    if isinstance(design, Grid) and Regular.is_summed(operator):
        return None
    if isinstance(design, Gauss):
        return "Assumption 2.7 fails: at Gauss nodes (10) holds only with quadrature weights"
    if isinstance(design, Random):
        return "Assumption 2.7 fails: random points come too close to each other for (10)"
    return "Assumption 2.7 is not known for these points; invstore check measures it"


@singledispatch
def _in_norm(norm: Norm, rate: Rate, setting: Setting, target: Target) -> Rate:
    return Rate(source=f"no theorem covers the norm {norm.kind}")


@_in_norm.register
def _as_l2(
    norm: L2 | Empirical | Designed | Hellinger, rate: Rate, setting: Setting, target: Target
) -> Rate:
    return rate


@_in_norm.register
def _sobolev(norm: Sobolev, rate: Rate, setting: Setting, target: Target) -> Rate:
    if norm.order < -setting.operator.smoothing:
        return Rate(source="the theorems reach no norm weaker than that of Af: order >= -gamma")
    if rate.predicted is None or not norm.order:
        return rate
    return replace(rate, source=f"{rate.source}, applied to L^s f")


@_in_norm.register
def _point(norm: Point, rate: Rate, setting: Setting, target: Target) -> Rate:
    """The variance at a point is the squared spread in L², but the bias follows Hölder's order."""
    prior, operator = setting.prior, setting.operator
    holder = min(setting.truth.holder(setting.beta, operator.dimension), setting.beta)
    if operator.smoothing == math.inf or not isinstance(prior, Gaussian) or prior.scale_exponent:
        return Rate(source="at a point, only an unscaled gaussian prior has a known rate")
    order = 2 * holder + 2 * operator.smoothing + operator.dimension
    rate = replace(rate, minimax=holder / order)
    if target is Target.DISTANCE and prior.smoothness > holder:
        return _withheld(rate, "the bias at a point follows the smoothness of f0 at that point")
    if rate.predicted is None:
        return rate
    return replace(rate, source="Knapik, van der Vaart and van Zanten, 2011, on linear functionals")


@_in_norm.register
def _l1(norm: L1, rate: Rate, setting: Setting, target: Target) -> Rate:
    """A bias that is concentrated at a cusp counts for less than in L²."""
    if rate.predicted is None:
        return rate
    return replace(rate, source=f"{rate.source}; the rate in l2 bounds that in l1")


@_in_norm.register
def _sup(norm: Sup, rate: Rate, setting: Setting, target: Target) -> Rate:
    """As at the worst point, and the largest of many normal errors costs a root of a logarithm."""
    rate = _point(Point(at=0.5), rate, setting, target)
    if rate.predicted is None:
        reason = "in the norm sup, only an unscaled gaussian prior no smoother than f0 has a rate"
        return replace(rate, source=reason)
    source = f"{rate.source}, at the worst point"
    return replace(
        rate, log_power=0.5, claim=rate.claim.replace("exact", "up to logarithms"), source=source
    )

"""Assumption 2.2, from what a basis is known to reproduce and how smooth it is."""

import math

from invstore.engine.bases.basis import System
from invstore.engine.setting import Setting
from invstore.theory import norms
from invstore.theory.rate import Target


def caveat(setting: Setting, target: Target) -> str | None:
    """The prior's basis generates a scale of its own, in which f0 and A must have their orders."""
    own, basis = setting.operator.basis, setting.prior.system(setting.operator)
    if basis is None or basis == own:
        return None
    if basis.ends is None or own.ends is None:
        return "Assumption 2.2 is not known for this basis; invstore check measures it"
    if basis.gram(4) is not None:
        return "Assumption 2.2 fails: the basis is orthonormal under a weight, and not in L2"
    beta = 0 if target is Target.SPREAD else setting.beta
    order = max(setting.operator.smoothing, abs(norms.order(setting.norm)))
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

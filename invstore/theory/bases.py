"""Assumption 2.2, from what a basis is known to reproduce and how smooth it is."""

import math

from invstore.engine.bases.basis import System
from invstore.engine.setting import Setting


def foreign(setting: Setting) -> System | None:
    """The prior's basis, unless it is the operator's."""
    basis = setting.prior.system(setting.operator)
    return None if basis == setting.operator.basis else basis


def caveat(basis: System, own: System, beta: float, order: float) -> str | None:
    """The prior's basis generates a scale of its own, in which f0 and A must have their orders."""
    if basis.ends is None or own.ends is None:
        return "Assumption 2.2 is not known for this basis; invstore check measures it"
    if basis.gram(4) is not None:
        return "Assumption 2.2 fails: the basis is orthonormal under a weight, and not in L2"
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


def jackson_order(basis: System, own: System) -> float:
    """Up to which order the basis approximates the operator's H_s at the best rate."""
    return _jackson(basis, own)[0]


def bernstein_holds(basis: System, own: System, order: float) -> bool:
    """Whether the basis approximates nothing outside the operator's H_order at that rate."""
    return _bernstein(basis, own, order)[0] > order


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

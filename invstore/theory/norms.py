"""What each norm makes of the bias and of the noise."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.norms import L1, L2, Designed, Empirical, Hellinger, Norm, Point, Sobolev, Sup
from invstore.engine.setting import Setting
from invstore.engine.truths import Power
from invstore.theory import bases
from invstore.theory.truths import Smoothness


class Loss(NamedTuple):
    """Frequency J counts with the weight J^(−gain), and f0 beyond it as J^(−smoothness − gain)."""

    smoothness: float
    sharp: bool  # Whether f0 beyond J counts for no less.
    gain: float = 0.0
    pointwise: bool = False
    noise_log: float = 0.0  # The power of log n by which the noise is larger.
    remark: str = ""


def order(norm: Norm) -> float:
    """How many derivatives it takes."""
    return norm.order if isinstance(norm, Sobolev) else 0.0


def quadratic(truth: Smoothness, gain: float = 0.0) -> Loss:
    """The norm of H_s with s = −gain."""
    return Loss(min(truth.beta, truth.limit), truth.sharp, gain)


@singledispatch
def loss(norm: Norm, truth: Smoothness, setting: Setting) -> Loss | str:
    """The loss in this norm, or why it has no rate."""
    return f"no theorem covers the norm {norm.kind}"


@loss.register
def _as_l2(
    norm: L2 | Empirical | Designed | Hellinger, truth: Smoothness, setting: Setting
) -> Loss:
    return quadratic(truth)


@loss.register
def _sobolev(norm: Sobolev, truth: Smoothness, setting: Setting) -> Loss | str:
    is_diagonal = setting.model.is_gaussian and bases.foreign(setting) is None
    if norm.order < -setting.operator.smoothing and not is_diagonal:
        return "the theorems reach no norm weaker than that of Af: order >= -gamma"
    return quadratic(truth, -norm.order)._replace(remark=", applied to L^s f" * bool(norm.order))


@loss.register
def _l1(norm: L1, truth: Smoothness, setting: Setting) -> Loss:
    """The noise is everywhere, but a bias at a cusp counts for less than in L²."""
    return quadratic(truth)._replace(sharp=False, remark="; the rate in l2 bounds that in l1")


@loss.register
def _point(norm: Point, truth: Smoothness, setting: Setting) -> Loss:
    """The bias is as large as Hölder's order allows where no two of its terms cancel."""
    at = norm.location(setting.operator.dimension)
    is_cusp = (
        type(setting.truth) is Power
        and not at.any()
        and bases.foreign(setting) is None
        and bool(setting.operator.basis.values(at, first(16)).min() > -1e-9)
    )
    return _pointwise(truth, setting, at)._replace(sharp=is_cusp, remark=", at a point")


@loss.register
def _sup(norm: Sup, truth: Smoothness, setting: Setting) -> Loss:
    """The largest of many normal errors costs √(log n), unless the basis peaks at a few points."""
    operator = setting.operator
    worst = _pointwise(truth, setting, operator.domain.lattice(np.array([0.0, 1.0])))
    is_level = worst.gain == 0
    sharp = truth.sharp and is_level and operator.dimension == 1 and bases.foreign(setting) is None
    return worst._replace(sharp=sharp, noise_log=0.5 * is_level, remark=", at the worst point")


def _pointwise(truth: Smoothness, setting: Setting, points: Floats) -> Loss:
    """At the one of these points where the prior's functions grow fastest."""
    operator = setting.operator
    basis = setting.prior.system(operator) or operator.basis
    holder = min(truth.holder, truth.limit - operator.dimension / 2)
    return Loss(holder, sharp=False, gain=0.0 - float(basis.peak(points).max()), pointwise=True)

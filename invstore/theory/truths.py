"""What is known of the smoothness of a truth, beyond the β that was declared."""

import math
from typing import NamedTuple

from invstore.engine.bases.basis import System
from invstore.engine.setting import Setting
from invstore.engine.truths import Lacunary, Listed, Oscillating, Power
from invstore.theory import bases


class Smoothness(NamedTuple):
    """In the operator's basis, Σ f0_k² over k > K is at most of order K^(−2·beta/d)."""

    beta: float
    holder: float  # The same for Σ |f0_k|.
    sharp: bool  # Whether the prior's basis leaves no smaller a tail, at every K.
    terms: float = math.inf  # How many of the prior's functions it takes to make f0.
    gaps: bool = True  # Whether one coefficient may be as large as the whole tail.
    limit: float = math.inf  # The most smoothness that the prior's basis can use.


def smoothness(setting: Setting, basis: System | None) -> Smoothness:
    """That of f0, for a prior in this basis or else in the operator's."""
    found = _in_eigenbasis(setting)
    if basis is None:
        return found
    own = setting.operator.basis
    sharp = found.sharp and bases.bernstein_holds(basis, own, found.beta)
    terms = found.terms and math.inf
    return found._replace(sharp=sharp, terms=terms, limit=bases.jackson_order(basis, own))


def _in_eigenbasis(setting: Setting) -> Smoothness:
    # By exact type, since a user's subclass may have any coefficients.
    truth, beta = setting.truth, setting.beta
    holder = truth.holder(beta, setting.operator.dimension)
    if type(truth) is Listed:
        return _finite(max((k for k, value in enumerate(truth.values, 1) if value), default=0))
    if type(truth) is Power or type(truth) is Oscillating or type(truth) is Lacunary:
        gaps = type(truth) is Lacunary
        return Smoothness(beta, holder, sharp=True, gaps=gaps) if truth.amplitude else _finite(0)
    beta = truth.sobolev(beta)
    return Smoothness(beta, min(holder, beta), sharp=False)


def _finite(terms: int) -> Smoothness:
    return Smoothness(math.inf, math.inf, sharp=True, terms=terms)

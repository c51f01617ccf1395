"""Theorems 3.1 and 3.2: the rate that their conditions give.

The prior mass (17) gives εₙ. Then jₙ is chosen to make ηₙ least under the other conditions. The
sizes n are those at which the leading terms are informed, so that all of those can be exact.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import first
from invstore.engine.bases.basis import System
from invstore.engine.hierarchy import Continuous, Fixed
from invstore.engine.norms import L2
from invstore.engine.observations import white_noise
from invstore.engine.sequences.sums import END
from invstore.engine.setting import Setting
from invstore.errors import LimitError
from invstore.theory.checks import smoothing
from invstore.theory.checks.finding import FLAT, Finding, bounded, slope
from invstore.theory.checks.masses import TERMS, GalerkinError, prior_mass, remaining_mass
from invstore.theory.checks.priors import has_light_tails, hierarchy
from invstore.theory.predictions import predict
from invstore.theory.priors import series_log_power
from invstore.theory.rate import Target

_MOST_POINTS = 2**15
_UNPROVED = "leaves out the error of interpolation, which needs (26)"


class Solution(NamedTuple):
    n: int
    epsilon: float
    cost: float  # nε².
    j: int
    demands_at: Callable[[int], dict[str, float]]  # The least η under each condition, at any j.
    exact_until: float  # Up to this j, interpolation loses nothing of A V_j.

    @property
    def demands(self) -> dict[str, float]:
        return self.demands_at(self.j)

    @property
    def eta(self) -> float:
        return max(self.demands.values())


def findings(setting: Setting) -> Iterator[Finding]:
    setting = replace(setting, sigma=1)  # As in the paper. It changes no rate.
    reason = _obstacle(setting)
    try:
        solved = [] if reason else _solutions(setting)
    except LimitError as error:
        reason = str(error)
    if reason:
        yield Finding(check="Theorem 3.1", quantity="εₙ, jₙ and ηₙ", note=reason)
        return
    sizes, last = [own.n for own in solved], solved[-1]
    mixed = "(23), (24)" in last.demands
    theorem = "Theorem 3.2" if mixed else "Theorem 3.1"
    epsilons = [own.epsilon for own in solved]
    yield _rate(f"{theorem} (17)", "εₙ", sizes, epsilons, setting, Target.PREDICTION)
    ratios = [own.j / own.cost for own in solved]
    note = f"jₙ = {last.j:,}"
    yield bounded(f"{theorem} (14)", "jₙ / nεₙ²", "n", sizes, ratios, note=note)
    *others, remaining = (
        Finding(
            check=f"{theorem} {condition}",
            quantity="the least η that it allows",
            at=f"n = {last.n:.4g}",
            measured=demand,
            slope=slope(sizes, [own.demands[condition] for own in solved]),
            needs="at most ηₙ",
            holds=demand <= last.eta < math.inf,
            note="binds" if demand > 0.9 * last.eta else "",
        )
        for condition, demand in last.demands.items()
    )
    yield from others
    eta = _rate(theorem, "ηₙ", sizes, [own.eta for own in solved], setting, Target.RADIUS)
    if has_light_tails(setting) or not remaining.holds:
        yield from (remaining, eta)
    elif last.j <= last.exact_until:
        yield replace(remaining, note="does not need (26), as nothing is lost by interpolation")
        yield eta
    else:
        yield replace(remaining, holds=None, note=_UNPROVED)
        yield replace(eta, holds=None, note=_UNPROVED) if eta.holds else eta


def _obstacle(setting: Setting) -> str | None:
    prior = hierarchy(setting, 10**6)
    if not setting.model.is_gaussian:
        return "needs Gaussian noise"
    if prior is None:
        return "needs a prior on the coefficients of a basis"
    if isinstance(prior, Continuous) and not prior.law.is_gaussian:
        return "a random scale or smoothness is measured only with Gaussian coefficients"
    if smoothing.fails(setting.operator):
        return "needs (8)"
    return None if prior.basis.gram(4) is None else "measured only for an orthonormal basis"


def _rate(
    check: str, name: str, sizes: list[int], values: list[float], setting: Setting, target: Target
) -> Finding:
    """That the values fall, and as fast as the theorem on this prior says if there is one."""
    rate, rise = predict(replace(setting, norm=L2()), target), slope(sizes, values)
    allowed = -FLAT / 5
    if rate.predicted is not None:
        power = max(rate.log_power, _log_allowance(setting, target))
        logarithm = power * (slope(sizes, np.log(sizes).tolist()) or 0)
        allowed = min(-rate.predicted / 4, FLAT + logarithm - rate.predicted)
    known = {"predicted": rate.predicted, "minimax": rate.minimax}
    return Finding(
        check=check,
        quantity=name,
        at=f"n = {sizes[-1]:.4g}",
        measured=values[-1],
        slope=rise,
        needs=f"slope ≤ {allowed:.3f}".replace("-", "−"),
        holds=None if rise is None else rise <= allowed,
        note=", ".join(f"{word} −{value:.3f}" for word, value in known.items() if value),
    )


def _log_allowance(setting: Setting, target: Target) -> float:
    """The power of log n that the paper's proofs allow. The posterior may need less.

    Theorems 5.1 and 5.3 allow none. A prior that adapts in any other way gets that of Theorem 4.2.
    """
    prior = hierarchy(setting, 10**6)
    if isinstance(prior, Fixed) or (isinstance(prior, Continuous) and prior.is_scale):
        return 0
    operator = setting.operator
    return series_log_power(setting.beta, operator.smoothing, operator.dimension, target)


def _sizes(setting: Setting, system: System) -> list[int]:
    """Those at which a sixteenth to a quarter of the terms stand out from the noise."""
    data = white_noise(setting.operator, setting.coefficients, setting.beta, 10**4, 1)
    admitted = setting.model.sizes(setting.design, setting.operator)
    most = admitted.most if admitted.most > 10**9 else _MOST_POINTS

    def balanced(terms: int) -> float:
        linear = data.likelihood(system, terms)
        n = min(most, terms / (linear.rest + 1e-300))
        if isinstance(prior := hierarchy(setting, max(2, round(n))), Fixed):
            power = np.sum(linear.matrix**2, axis=0) * prior.variances(1.0 * first(terms))
            n = min(n, 1 / (float(power[terms * 3 // 4 :].mean()) + 1e-300))
        return n

    top = max(balanced(TERMS // 4), 1600)
    bottom = max(min(balanced(TERMS // 16), top / 100), 16)
    return sorted({admitted.nearest(round(n)) for n in np.geomspace(bottom, top, 3).tolist()})


def _solutions(setting: Setting) -> list[Solution]:
    """The best jₙ at each n or, if those outgrow (14), the last one's multiple of nεₙ²."""
    system = setting.prior.system(setting.operator)
    assert system
    best = [_solve(setting, system, n) for n in _sizes(setting, system)]
    if (slope([own.n for own in best], [own.j / own.cost for own in best]) or 0) <= FLAT:
        return best
    return [own._replace(j=math.ceil(best[-1].j * own.cost / best[-1].cost)) for own in best]


def _solve(setting: Setting, system: System, n: int) -> Solution:
    prior = hierarchy(setting, n)
    assert prior
    data = setting.model.simulate(setting, n, np.random.default_rng(0))
    d, gamma = setting.operator.dimension, setting.operator.smoothing
    linear = data.likelihood(system, TERMS)
    epsilon = prior_mass(prior, linear, system.growth(-gamma) / d)
    cost = (epsilon / linear.noise_sd) ** 2
    stretch = smoothing.obliqueness(setting.operator, system)
    seen = n if setting.model.has_design else END

    @cache
    def demands(j: int) -> dict[str, float]:
        rough = n ** -((setting.beta + gamma) / d) if setting.model.has_design else 0
        return {
            "(15)": epsilon * j ** (gamma / d),
            "(16)": max(j ** (-setting.beta / d), rough * j ** (gamma / d)),
        } | remaining_mass(prior, 4 * cost, GalerkinError(j, stretch, gamma / d, seen))

    # (15) grows with j and the last condition falls, so ηₙ is least where they cross.
    low, high = 0.0, 40.0
    while high - low > 0.02:
        j = round(2 ** (middle := (low + high) / 2))
        rising, _, falling = demands(j).values()
        is_past = rising >= max(falling, j ** (-setting.beta / d))
        low, high = (low, middle) if is_past else (middle, high)
    is_exact = not setting.model.has_design or data.decoupled(system) is not None
    return Solution(n, epsilon, cost, round(2**high), demands, seen * is_exact)

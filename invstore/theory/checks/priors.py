"""Assumptions 4.1 and 5.2, from the densities that inference itself uses."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from invstore.engine.hierarchy import Continuous, Hierarchy, Truncated
from invstore.engine.observations import white_noise
from invstore.engine.priors.prior import Expansion
from invstore.engine.setting import Setting
from invstore.theory.checks.finding import Finding, bounded, slope
from invstore.theory.priors import FAR, LEAST_TAIL_POWER, UNREAD, tail_power


def hierarchy(setting: Setting, n: int) -> Hierarchy | None:
    if not isinstance(setting.prior, Expansion):
        return None
    data = white_noise(setting.operator, setting.coefficients, setting.beta, n, setting.sigma)
    return setting.prior.hierarchy(data)


def has_light_tails(setting: Setting) -> bool:
    """Whether the law of the coefficients is known to meet (26)."""
    prior = hierarchy(setting, 10**6)
    return prior is not None and (tail_power(prior.law) or 0) > LEAST_TAIL_POWER


def findings(setting: Setting) -> Iterator[Finding]:
    match prior := hierarchy(setting, 10**6):
        case Truncated():
            yield from _series(prior, setting)
        case Continuous(variable="posterior_scale"):
            yield from _mixture(prior, setting)


def _series(prior: Truncated, setting: Setting) -> Iterator[Finding]:
    k = 2.0 ** np.arange(20, 24)
    costs = (-prior.log_weights(k) / k).tolist()
    found = partial(bounded, "Assumption 4.1", size="M", sizes=k.tolist(), ratios=costs)
    yield found("sup −log p(M)/M", note="the number of terms is fixed" if prior.terms else "")
    yield found("inf −log p(M)/M", below=True)

    power = tail_power(prior.law)
    yield Finding(
        check="Assumption 4.1 (26)",
        quantity="the power of |x| in −log p(x)",
        at=f"x = {FAR[-1]:g}",
        measured=power,
        needs=f"above {LEAST_TAIL_POWER}",
        holds=None if power is None else power > LEAST_TAIL_POWER,
        note=UNREAD if power is None else "",
    )
    order = 0 - setting.operator.dimension * (slope(k.tolist(), prior.scales(k).tolist()) or 0)
    yield Finding(
        check="Assumption 4.1 (27)",
        quantity="β₀, with scales k^(−β₀/d)",
        measured=order,
        needs=f"at most β = {setting.beta:g}",
        holds=order <= setting.beta + 1e-9,
    )


def _mixture(prior: Continuous, setting: Setting) -> Iterator[Finding]:
    from scipy.special import logsumexp

    def cost(t: float) -> float:
        """−log Q((t, 2t))."""
        thetas = np.linspace(math.log(t), math.log(2 * t), 65)
        return float(-logsumexp(prior.log_weights(thetas)))

    far = [2.0**power for power in (40, 50, 60)]
    ratios = [cost(1 / t) / t**2 for t in far]
    yield bounded("Assumption 5.2", "−t² log Q(t, 2t) as t → 0", "1/t", far, ratios)
    power = setting.operator.dimension / setting.prior.regularity
    ratios = [math.exp(math.log(cost(t)) - power * math.log(t)) + 1e-300 for t in far]
    yield bounded("Assumption 5.2", f"−t^(−{power:.3g}) log Q(t, 2t) as t → ∞", "t", far, ratios)

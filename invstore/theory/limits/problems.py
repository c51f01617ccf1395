"""From the parts of the exact risk to the limit of each variable."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.theory.limits.methods import LinearMethod
from invstore.theory.limits.orders import RESOLUTION, Fitter, Order, slowest
from invstore.theory.limits.risk import Risk, SquaredTruth
from invstore.theory.limits.stations import COUNT, stations
from invstore.theory.rate import Target

# The squares that each target adds up. A radius has the order of their root.
_BIAS, _IMAGE_BIAS, _VARIANCE, _IMAGE_VARIANCE, _SPREAD = range(5)
_PARTS = {
    Target.RADIUS: [_BIAS, _VARIANCE, _SPREAD],
    Target.ERROR: [_BIAS, _VARIANCE],
    Target.SPREAD: [_SPREAD],
    Target.PREDICTION: [_IMAGE_BIAS, _IMAGE_VARIANCE],
}
_NO_POWER = 10  # With so wide a margin, a rate is no power of log n: exp(−√log n), for one.
_NEGLIGIBLE = 200  # A part that is so far below another in its logarithm may have any form.


class Limit(NamedTuple):
    """The order base^(−exponent)·(log n)^log_power of the upper envelope."""

    base: str
    order: Order
    exact: list[float]  # The root of the sum of squares, at each size that was asked for.

    def in_base(self, base: str) -> Order | None:
        """A power of log n is the power 0 of n. A power of n is none of log n."""
        if base == self.base:
            return self.order
        return Order(0, 0, -self.order.exponent, self.order.margin) if base == "n" else None


class Problem:
    """All but the truth. The norm is Σ (k^order f_k)²."""

    def __init__(self, method: LinearMethod, order: float, log_n: Floats, at_points: bool) -> None:
        self._method, self._order, self._log_n, self._at_points = method, order, log_n, at_points
        self._risks: dict[bytes, Risk] = {}

    def limits(self, truth: SquaredTruth) -> dict[Target, Limit]:
        risk = self._risk(truth)
        squares = np.concatenate([risk.bias(truth), *risk.noise])
        far, near, found = squares[:, :COUNT], np.exp(squares[:, COUNT:]), {}
        for target, parts in _PARTS.items():
            last = far[parts, -1]
            if math.isfinite(largest := last.max()):
                base, order = _order(risk, far[parts][last > largest - _NEGLIGIBLE])
                # Within so few octaves, a logarithm may still hide behind a large first term.
                order = order._replace(log_margin=order.log_margin + truth.is_endless / 2)
                found[target] = Limit(base, order, np.sqrt(near[parts].sum(axis=0)).tolist())
        return found

    def _risk(self, truth: SquaredTruth) -> Risk:
        """At the stations and then at the given sizes. Only endless spikes move the stations."""
        spikes = truth.spikes if truth.is_endless else None
        if (key := b"" if spikes is None else spikes.tobytes()) not in self._risks:
            far, balance, is_severe = stations(self._method, spikes)
            if self._at_points and np.log(balance[-1]) > far[-1] - 5:
                raise ValueError("n points cannot inform more than n terms")
            log_n = np.concatenate([far, self._log_n])
            balance = np.concatenate([balance, self._method.balance(self._log_n)])
            self._risks[key] = Risk(self._method, self._order, log_n, balance, is_severe)
        return self._risks[key]


def _order(risk: Risk, parts: Floats) -> tuple[str, Order]:
    # An estimate may yet move so many times as far as it has. A prior whose shape changes with n
    # may do so as slowly as 1/log log n.
    safety = 60 if risk.method.rescaling is None else 5
    log_n = risk.log_n[:COUNT].tolist()
    order = slowest(map(_fitter(safety, *log_n), parts))
    if not risk.is_severe or abs(order.exponent) > max(order.margin, RESOLUTION):
        return "n", order
    power = slowest(map(_fitter(safety, *map(math.log, log_n)), parts))
    if power.margin > _NO_POWER:
        return "n", Order(0, order.margin + abs(order.exponent), math.nan, 0)
    # It is only as exact as the b of the exp(−a·k^b) that continues a sequence.
    return "log n", power._replace(margin=power.margin + 3e-4 * abs(power.exponent))


@lru_cache(maxsize=64)
def _fitter(safety: float, *x: float) -> Fitter:
    return Fitter(np.array(x), safety)

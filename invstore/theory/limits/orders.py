"""The order n^(−p)·(log n)^τ of a risk, from its values at a few sizes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats

RESOLUTION = 1e-4  # Exponents that are closer are not told apart.


class Order(NamedTuple):
    exponent: float
    margin: float
    log_power: float
    log_margin: float


class Fitter:
    """Solves ½ log risk = c − p·x + τ·log x + b/x, or the same less its last terms.

    Each form is solved at the last x, and again at the first. The one that moves least is taken.
    """

    def __init__(self, x: Floats, safety: float) -> None:
        self._safety = safety  # A margin is this many times what has moved.
        self._last, self._weights = float(x[-1]), np.zeros((3, 2, 2, x.size))
        t = x / x[-1]
        terms = np.column_stack([np.ones(x.size), -t, np.log(t), 1 / t])
        for form, count in zip(self._weights, (2, 3, 4), strict=True):
            for weights, run in zip(form, (slice(-count, None), slice(count)), strict=True):
                weights[: count - 1, run] = np.linalg.inv(terms[run, :count])[1:3] / 2
        self._weights[:, :, 0] /= x[-1]

    def __call__(self, log_risk: Floats) -> Order:
        forms = (self._weights @ log_risk).tolist()
        (p, tau), (early_p, early_tau) = min(forms, key=lambda own: abs(own[0][0] - own[1][0]))
        moved = self._safety * abs(p - early_p)
        doubt = self._safety * abs(tau - early_tau) + 2 * abs(forms[1][0][1] - forms[2][0][1])
        log_margin = doubt if tau else moved * self._last
        # A sum such as (n^δ − 1)/δ passes for a logarithm until δ·log n is large.
        return Order(p, moved + min(2 * abs(tau), 1) / self._last, tau, log_margin)


def slowest(orders: Iterable[Order]) -> Order:
    """That of their sum. Its margins allow for each part that may be the slowest."""
    first, *others = sorted(orders)
    reach = first.exponent + first.margin + RESOLUTION
    rivals = [first, *(own for own in others if own.exponent - own.margin <= reach)]
    tied = (own for own in rivals if own.exponent <= first.exponent + RESOLUTION)
    exponent, _, log_power, _ = max(tied, key=lambda own: own.log_power)
    return Order(
        exponent,
        max(exponent - own.exponent + own.margin for own in rivals),
        log_power,
        max(own.log_power - log_power + own.log_margin for own in rivals),
    )

"""Probabilities of Gaussian quadratic forms that are too small to sample, or to hold in a float.

For Q = Σ (√w Z + b)² the cumulant function is K(t) = Σ t b²/g − ½ log g, with g = 1 − 2tw. At the
saddlepoint K′(t) = x, P(Q ≤ x) = Φ(r + log(u/r)/r) with r² = 2(tx − K) and u = t√K″
(Barndorff-Nielsen, 1986). Its relative error stays bounded in both tails.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from invstore.engine.arrays import Floats

_REACH = (-40.0, 160.0)  # Of log g for the largest weight.
_HALVINGS = 28


class Form(NamedTuple):
    """Terms along the last axis. Any other axes hold several forms, which are solved together."""

    weights: Floats  # A term of weight 0 is a constant.
    squares: Floats  # The sum of b² over the terms that an entry stands for.
    counts: Floats | float = 1.0  # How many terms each entry stands for.


def log_below(form: Form, x: Floats | float) -> Floats:
    """log P(Q ≤ x)."""
    from scipy.special import log_ndtr

    tilted = _solve(form, lambda tilted: tilted.x > x)
    return np.where(tilted.x <= np.multiply(x, 1 + 1e-4), log_ndtr(tilted.score()), -np.inf)


def exceeded(form: Form, log_probability: float) -> Floats:
    """The x with log P(Q > x) at this value."""
    from scipy.special import ndtri_exp

    wanted = -ndtri_exp(log_probability)
    return _solve(form, lambda tilted: tilted.score() > wanted).x


class _Tilted:
    """A saddlepoint, given by the log of g for the largest weight, and the x that has it."""

    def __init__(self, form: Form, log_g: Floats) -> None:
        largest = form.weights.max(axis=-1, keepdims=True).clip(min=1e-100)
        # At t = 0 the score is 0/0, so it is taken just beside it.
        log_g = np.where(np.abs(log_g) < 1e-4, np.copysign(1e-4, log_g), log_g)[..., None]
        share, self._form = form.weights / largest, form
        self._g = g = (1 - share) + share * np.exp(log_g)
        self._t = -np.expm1(log_g) / (2 * largest)
        self.x: Floats = np.sum((form.counts * form.weights + form.squares / g) / g, axis=-1)

    def score(self) -> Floats:
        """The normal quantile of P(Q ≤ x)."""
        (weights, squares, counts), g, t = self._form, self._g, self._t
        tilt, shift = 2 * t * weights / g, squares / g / g
        # Term by term, since tx and K are both far larger than their difference.
        entropy = np.where(np.abs(tilt) < 1e-4, tilt**2 * (1 / 2 - tilt / 3), tilt + np.log(g))
        r = np.sqrt(np.sum(counts * entropy + 2 * tilt * g * t * shift, axis=-1).clip(1e-300))
        u = np.sqrt(np.sum(counts * tilt**2 / 2 + 2 * tilt * t * shift, axis=-1).clip(1e-300))
        return np.asarray(np.sign(t[..., 0]) * (r + np.log(u / r) / r))


def _solve(form: Form, too_high: Callable[[_Tilted], Any]) -> _Tilted:
    low, high = (np.full(form.weights.shape[:-1], end) for end in _REACH)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        above = too_high(_Tilted(form, middle))
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return _Tilted(form, high)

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
_HALVINGS = 36


class Form(NamedTuple):
    """Terms along the last axis. Any other axes hold several forms, which are solved together."""

    weights: Floats  # A term of weight 0 is a constant.
    squares: Floats  # The sum of b² over the terms that an entry stands for.
    counts: Floats | float = 1.0  # How many terms each entry stands for.


def log_below(form: Form, x: Floats | float) -> Floats:
    """log P(Q ≤ x)."""
    from scipy.special import log_ndtr

    reached, score = _solve(form, lambda at, _: at > x)
    return np.where(reached <= np.multiply(x, 1 + 1e-4), log_ndtr(score), -np.inf)


def exceeded(form: Form, log_probability: float) -> Floats:
    """The x with log P(Q > x) at this value."""
    from scipy.special import ndtri_exp

    wanted = -ndtri_exp(log_probability)
    return _solve(form, lambda _, score: score > wanted)[0]


def _solve(form: Form, too_high: Callable[[Floats, Floats], Any]) -> tuple[Floats, Floats]:
    low, high = (np.full(form.weights.shape[:-1], end) for end in _REACH)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        above = too_high(*_tilted(form, middle))
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return _tilted(form, high)


def _tilted(form: Form, log_g: Floats) -> tuple[Floats, Floats]:
    """The x whose saddlepoint this is, and its normal score."""
    largest = form.weights.max(axis=-1, keepdims=True).clip(min=1e-100)
    # At t = 0 the score is 0/0, so it is taken just beside it.
    log_g = np.where(np.abs(log_g) < 1e-4, np.copysign(1e-4, log_g), log_g)[..., None]
    share = form.weights / largest
    g = (1 - share) + share * np.exp(log_g)
    t = -np.expm1(log_g) / (2 * largest)
    tilt, shift = 2 * t * form.weights / g, form.squares / g / g
    x = np.sum(form.counts * form.weights / g + shift, axis=-1)
    # Term by term, since tx and K are both far larger than their difference.
    entropy = np.where(np.abs(tilt) < 1e-4, tilt**2 * (1 / 2 - tilt / 3), tilt + np.log(g))
    r = np.sqrt(np.sum(form.counts * entropy + 2 * tilt * g * t * shift, axis=-1).clip(1e-300))
    u = np.sqrt(np.sum(form.counts * tilt**2 / 2 + 2 * tilt * t * shift, axis=-1).clip(1e-300))
    return x, np.sign(t[..., 0]) * (r + np.log(u / r) / r)

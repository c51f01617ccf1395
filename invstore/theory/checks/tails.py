"""The far upper tail of Q = Σ w ξ², for independent ξ of any law.

Unless the law's tails are as light as the normal's, Q has no exponential moment, and it is large
because one term is. So half of the probability goes to the event that some |ξ| passes a level,
and Chernoff's bound has the other half for the terms below that level (Fuk and Nagaev, 1971).
"""

import math

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.laws import Law, constants
from invstore.theory.saddlepoint import Form

_LOGS = np.arange(-12, 150, 1 / 128)  # Of |ξ|. A level past these is taken as infinite.
_NODES = 300


def exceeded(law: Law, form: Form, log_probability: float) -> float:
    """An x with log P(Q > x) at most this. The form's squares are added to Q as a constant."""
    from scipy.optimize import minimize_scalar
    from scipy.special import logsumexp

    present, constant = form.weights > 0, float(form.squares.sum())
    if not present.any():
        return constant
    weights, counts = form.weights[present], np.broadcast_to(form.counts, present.shape)[present]
    cost = math.log(2) - log_probability
    level = _level(law, cost + math.log(counts.sum()))
    if level == math.inf:
        return level
    # Closer together towards the level, near which the tilted law may have its mass.
    logs = level - (level - _LOGS[0]) * np.linspace(1, 0, _NODES) ** 2
    log_masses = _log_density(law, logs) + np.log(np.gradient(logs))
    largest = weights.max() * math.exp(2 * level)
    shares = np.outer(weights / weights.max(), np.exp(2 * (logs - level))).clip(min=1e-280)

    def log_bound(log_tilt: float) -> float:
        """log((K(t) + cost)/t), for the cumulant function K of Q/largest."""
        powers = math.exp(log_tilt) * shares
        # E exp(tQ) − 1, since there may be very many terms that each add very little.
        gains = logsumexp(log_masses + powers + np.log(-np.expm1(-powers)), axis=1)
        return math.log(counts @ np.logaddexp(0, gains) + cost) - log_tilt

    best = minimize_scalar(log_bound, bounds=(-20, math.log(cost) + 20), options={"xatol": 1e-3})
    return constant + float(largest * math.exp(best.fun))


def _level(law: Law, cost: float) -> float:
    """The logarithm of the level that |ξ| passes with a probability of at most exp(−cost)."""
    masses = _log_density(law, _LOGS) + math.log(_LOGS[1] - _LOGS[0])
    beyond = np.logaddexp.accumulate(masses[::-1])[::-1]
    return float(_LOGS[beyond <= -cost].min(initial=math.inf))


def _log_density(law: Law, logs: Floats) -> Floats:
    """That of log |ξ|."""
    with np.errstate(over="ignore", divide="ignore"):
        both = np.logaddexp(law.log_density(np.exp(logs)), law.log_density(-np.exp(logs)))
    return np.asarray(both + logs - constants(law)[0])

"""Means, sds and quantiles of the mixtures of normal laws that a posterior has at each point."""

import numpy as np
from threadpoolctl import threadpool_limits

from invstore.engine.arrays import Floats
from invstore.engine.functions import Marginals, RandomFunction, View

_POINTS = 256  # At once: a posterior may be a mixture of tens of thousands of draws.


def summarise(function: RandomFunction, view: View, level: float | None) -> Floats:
    """Rows of the mean and the sd, and of the ends of the band if it has a level."""
    masses = [] if level is None else [(1 - level) / 2, (1 + level) / 2]
    parts = []
    with threadpool_limits(1):  # The products are small, and more threads only wait on each other.
        for first in range(0, len(view.x), _POINTS):
            law = function.marginals(view._replace(x=view.x[first : first + _POINTS]))
            parts.append([*law.moments(), *(quantile(law, mass) for mass in masses)])
    return np.hstack(parts)


def quantile(law: Marginals, mass: float) -> Floats:
    """By Newton's method, which gives way to bisection whenever it leaves its bracket."""
    from scipy.special import ndtr, ndtri

    if not law.variances.any():
        order = np.argsort(law.means, axis=0)
        rank = (np.cumsum(law.weights[order], axis=0) < mass).sum(axis=0).clip(max=len(order) - 1)
        points = np.arange(rank.size)
        return np.asarray(law.means[order[rank, points], points])
    mean, sd = law.moments()
    sds = np.sqrt(law.variances) + np.broadcast_to(1e-12 * sd + 1e-100, law.means.shape)
    own = law.means + ndtri(mass) * sds
    low, high = own.min(axis=0), own.max(axis=0)
    found: Floats = np.clip(mean + ndtri(mass) * sd, low, high)
    open_ = np.arange(found.size)
    for _ in range(60):
        x, widths = found[open_], sds[:, open_]
        z = ((x - law.means[:, open_]) / widths).clip(-30, 30)
        excess = law.weights @ ndtr(z) - mass
        density = law.weights @ (np.exp(-(z**2) / 2) / widths) / np.sqrt(2 * np.pi)
        low, high = np.where(excess < 0, x, low), np.where(excess < 0, high, x)
        step = x - excess / density
        newton = (low <= step) & (step <= high)
        found[open_] = np.where(newton, step, (low + high) / 2)
        # Newton's error is about the square of its last step.
        going = np.where(
            newton, np.abs(excess) > 2e-3 * min(mass, 1 - mass), high - low > 1e-8 * sd[open_]
        )
        open_, low, high = open_[going], low[going], high[going]
        if not open_.size:
            break
    return found

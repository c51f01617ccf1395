"""Quantiles of Gaussian quadratic forms, from their characteristic functions φ.

With t_m = (m + ½)·2π/L, and Q within L of x,

    P(Q ≤ x) = ½ − Σ_m Im(φ(t_m) exp(−i t_m x)) / (π(m + ½)).

When one weight dominates, φ decays like t^(−½). The distribution is still smooth away from its
left end, so tapering the sum makes it converge quickly there. The effect of moving the taper
estimates the error, and the seeds that miss the tolerance get more terms. Nothing about a seed's
result depends on the other seeds.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from invstore.engine.arrays import Complexes, Floats
from invstore.engine.balls.forms import Form
from invstore.errors import LimitError

TOLERANCE = 2e-4  # On the estimated relative error of a quantile of Q, a squared distance.
_TERMS = (16, 48, 160, 640, 2560, 10240, 40960, 163840)
_ENTRIES = 2**17  # Of φ at a time, so that they stay in the cache.
_STEPS = 60


def quantile(form: Form, level: float) -> Floats:
    """For each seed, the x with P(Q ≤ x) = level."""
    result = np.full(form.squares.shape[1], np.nan)
    pending = np.arange(result.size)
    for terms in _TERMS:
        for seeds in np.array_split(pending, math.ceil(pending.size * terms / _ENTRIES)):
            if seeds.size:
                result[seeds] = _solve(form[seeds], level, terms)
        pending = np.flatnonzero(np.isnan(result))
        if not pending.size:
            return result
    raise LimitError(f"the radius at level {level:g} cannot be computed to 0.1%")


def _solve(form: Form, level: float, terms: int) -> Floats:
    """The quantile by safeguarded Newton steps, or NaN where these terms are too few."""
    mean, variance, third = form.cumulants()
    sd = np.sqrt(variance)
    # Bernstein bounds: Q − EQ leaves [low, high] with a probability under 2·exp(−rarity).
    rarity = -math.log(1e-3 * min(level, 1 - level))
    low = np.maximum(-math.sqrt(2 * rarity) * sd, -mean)
    high = math.sqrt(2 * rarity) * sd + 2 * rarity * form.weights.max()
    # Seeds with nearly the same L get the same one, and then share a matrix product.
    spacing = 2 * np.pi / 2 ** (np.ceil(2 * np.log2(high - low)) / 2)
    phi = np.empty((terms, mean.size), complex)
    for step in np.unique(spacing):
        seeds = np.flatnonzero(spacing == step)
        phi[:, seeds] = form[seeds].characteristic(step * (np.arange(terms) + 0.5))

    x = np.clip(sd * _gamma_quantile(level, third / (sd * variance)), low, high)
    result = np.full(mean.size, np.nan)
    active = np.ones(mean.size, bool)
    for _ in range(_STEPS):
        probability, slope, error = _series(phi, spacing * x)
        density = np.maximum(slope * spacing, np.finfo(float).tiny ** 0.5)
        below = probability < level
        low, high = np.where(below, x, low), np.where(below, high, x)
        move = (level - probability) / density
        # The error after a Newton step is of the order of the step squared.
        settled = active & (np.abs(move) <= 1e-3 * np.minimum(sd, mean + x))
        x = x + move
        good = settled & (error <= TOLERANCE * density * (mean + x))
        result[good] = (mean + x)[good]
        active &= ~settled
        if not active.any():
            break
        x = np.where((low <= x) & (x <= high), x, (low + high) / 2)
    return result


def _gamma_quantile(level: float, skewness: Floats) -> Floats:
    """Wilson and Hilferty's standardised quantile of the Gamma law with this skewness."""
    s = skewness / 6
    y = NormalDist().inv_cdf(level) - s
    return np.asarray(y + s * y * y * (1 + s * y / 3))


def _series(phi: Complexes, angle: Floats) -> tuple[Floats, Floats, Floats]:
    """The distribution function at x = angle/spacing, its slope in the angle, and its error."""
    terms = phi.shape[0]
    waves = np.empty_like(phi)
    waves[0] = np.exp(-0.5j * angle)
    turn, filled = waves[0] ** 2, 1
    while filled < terms:
        more = min(filled, terms - filled)
        np.multiply(waves[:more], turn, out=waves[filled : filled + more])
        turn, filled = turn * turn, filled + more
    waves *= phi
    value, slope, shift = (_tapers(terms) @ waves.view(float)).view(complex)
    return 0.5 - value.imag, slope.real, np.abs(shift)


@cache
def _tapers(terms: int) -> Floats:
    """The weights of the terms in the three sums of `_series`."""
    flat = terms * 3 // 8
    bump = np.concatenate([np.zeros(flat), np.kaiser(terms - flat, math.log(terms) + 6)])
    bump /= bump.sum()
    taper, m = 1 - bump.cumsum() + bump / 2, np.arange(terms) + 0.5
    return np.asarray(np.stack([taper / m, taper, bump * (terms / 4) / m]) / np.pi)

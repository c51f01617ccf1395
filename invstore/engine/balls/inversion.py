"""Quantiles and tail masses of a squared distance Q, from its Laplace transform.

Let X = (Q − floor)/P have the transform ψ, and let s_m = A + 2πi(m + ½). Then

    P(X ≤ y) = 2 Σ_m Re(ψ(s_m) exp(s_m y)/s_m) + 1/(e^A + 1),

up to e^(−A)·P(X > y + 1). So the period P need only reach past the quantile, however heavy the
tail is. When one term of Q dominates, ψ decays like m^(−½). The law is still smooth away from its
left end, so tapering the sum makes it converge quickly there. The effect of moving the taper
estimates the error, and the seeds that miss the tolerance get more terms and a better period.
Nothing about a seed's result depends on the other seeds.
"""

import math
from functools import cache
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints, chunks
from invstore.engine.balls.distance import Distance, Outline, exponential, powers
from invstore.errors import LimitError

TOLERANCE = 2e-4  # On the estimated relative error of a quantile of Q.
_TERMS = (20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 20480, 81920)
_ENTRIES = 2**16  # Of ψ at a time, so that they stay in the cache.
_REACH = 0.85  # The largest y that is trusted.
_STEPS = 50
_MASS_DAMPING, _MASS_TOLERANCE = 13.0, 3e-6


def quantile(distance: Distance, level: float) -> Floats:
    """For each seed, the x with P(Q ≤ x) = level."""
    outline = distance.outline()
    floor, x = outline.floor, _guess(outline, level)
    if (seeds := np.flatnonzero(outline.variance > (1e-6 * outline.mean) ** 2)).size:
        nothing = np.empty((0, seeds.size), complex)
        _Search(distance, level, floor, x).refine(seeds, _period((x - floor)[seeds]), nothing, 0)
    return x


class _Search(NamedTuple):
    distance: Distance
    level: float
    floor: Floats
    x: Floats

    def refine(self, seeds: Ints, period: Floats, known: Complexes, stage: int) -> None:
        """Improves x with more terms. Those that are known for this period are kept."""
        distance, level, floor, x = self.distance, self.level, self.floor, self.x
        damping = math.log(2e3 * max(1, 8 * (1 - level) / level))
        if stage == len(_TERMS):
            raise LimitError(f"the radius at level {level:g} cannot be computed to 0.1%")
        s = _nodes(_TERMS[stage], damping)
        bands = [s[a:b] for a, b in pairwise((0, *_TERMS[: stage + 1])) if a >= len(known)]
        for part in chunks(seeds.size, s.size, _ENTRIES):
            own, length = seeds[part], period[part]
            more = (_transform(distance, band, own, floor[own], length) for band in bands)
            psi = np.vstack([known[:, part], *more])
            y, error = _solve(psi, damping, level, (x[own] - floor[own]) / length)
            missed = ~(error * length <= TOLERANCE * (floor[own] + y * length))
            # An error that is large for the resolution means ripples, and their slope is false.
            if (rippled := np.flatnonzero(~missed & (error * s.size > 0.02))).size:
                shift = _off_ripples(psi[:, rippled], damping, level, y[rippled])
                y[rippled], missed[rippled] = y[rippled] + shift, shift != 0
            x[own], fits = floor[own] + y * length, (y > 0.4) & (y < 0.8)
            if (same := missed & fits).any():
                self.refine(own[same], length[same], psi[:, same], stage + 1)
            if (other := missed & ~fits).any():
                self.refine(own[other], _period((x - floor)[own[other]]), psi[:0, other], stage + 1)


def survival(distance: Distance, x: Floats | float) -> Floats:
    """For each seed P(Q > x), to five decimals. So a mass that is smaller is 0, and not noise."""
    floor, mean, variance, _ = distance.outline()
    mass, reach = 1.0 * (x < mean), x - floor
    # By Markov's inequality, next to no mass lies so far above the mean.
    near = (reach > 0) & (1e-7 * reach < mean - floor)
    seeds = np.flatnonzero(near & (variance > (1e-9 * mean) ** 2))
    for terms in _TERMS:
        s, errors = _nodes(terms, _MASS_DAMPING), np.empty(seeds.size)
        for part in chunks(seeds.size, terms, _ENTRIES):
            own = seeds[part]
            period = _period(1.4 * reach[own])
            psi = _transform(distance, s, own, floor[own], period)
            within, _, errors[part] = _series(psi, _MASS_DAMPING, reach[own] / period)
            mass[own] = 1 - within
        if not (seeds := seeds[~(errors <= _MASS_TOLERANCE)]).size:
            return np.asarray(mass.clip(0, 1).round(5))
    raise LimitError("the posterior mass outside this radius cannot be computed")


def _guess(outline: Outline, level: float) -> Floats:
    """Wilson and Hilferty's quantile of the Gamma law with these cumulants, within bounds."""
    floor, mean, variance, third = outline
    sd = np.sqrt(variance)
    s = np.clip(third / np.maximum(6 * sd * variance, np.finfo(float).tiny), -0.3, 0.5)
    y = NormalDist().inv_cdf(level) - s
    x = mean + sd * (y + s * y * y * (1 + s * y / 3))
    return np.asarray(
        floor + np.clip(x - floor, (mean - floor) * 1e-2, (mean - floor) / (1 - level))
    )


def _period(distance: Floats) -> Floats:
    """Seeds that need nearly the same period get the same one, and share a matrix product."""
    return np.asarray(2 ** (np.ceil(2 * np.log2(1.4 * distance)) / 2))


def _nodes(terms: int, damping: float) -> Complexes:
    return np.asarray(damping + 2j * np.pi * (np.arange(terms) + 0.5), complex)


def _transform(
    distance: Distance, s: Complexes, seeds: Ints, floor: Floats, period: Floats
) -> Complexes:
    psi = np.empty((s.size, seeds.size), complex)
    for shared in np.unique(period):
        same = np.flatnonzero(period == shared)
        psi[:, same] = distance.transform(s / shared, seeds[same], floor[same])
    return psi


def _solve(psi: Complexes, damping: float, level: float, y: Floats) -> tuple[Floats, Floats]:
    """The quantile of X by safeguarded Newton steps, and its error, infinite if it is not found."""
    root, errors = np.empty(y.size), np.full(y.size, np.inf)
    seeds, low, high = np.arange(y.size), np.zeros(y.size), np.full(y.size, _REACH)
    for _ in range(_STEPS):
        value, density, error = _series(psi, damping, y)
        density = np.maximum(density, 1e-100)
        below = value < level
        low, high = np.where(below, y, low), np.where(below, high, y)
        step = (level - value) / density
        # The error after a Newton step is of the order of the step squared.
        settled = np.abs(step) <= 1e-3 * y
        beyond = low > 0.99 * _REACH
        y = y + step
        y = np.where(settled | ((low <= y) & (y <= high)), y, (low + high) / 2)
        root[seeds] = np.where(beyond & ~settled, 2, y)
        errors[seeds[settled]] = (error / density)[settled]
        left = np.flatnonzero(~(settled | beyond))
        if not left.size:
            break
        if left.size < y.size:
            psi, seeds, y, low, high = (
                psi.take(left, 1),
                seeds[left],
                y[left],
                low[left],
                high[left],
            )
    return root, errors


def _off_ripples(psi: Complexes, damping: float, level: float, y: Floats) -> Floats:
    """A step towards the true root, or zero if the law on both sides agrees that this is it.

    Beside a spike of the density the series ripples, and may cross a level that the law does not.
    """
    reach = 8 / len(psi)
    (left, left_slope, _), (right, right_slope, _) = (
        _series(psi, damping, y + side * reach) for side in (-1, 1)
    )
    too_far, too_near = left + left_slope * reach > level, right - right_slope * reach < level
    return np.where(too_far, -np.minimum(reach, y / 2), reach * too_near)


def _series(psi: Complexes, damping: float, y: Floats) -> tuple[Floats, Floats, Floats]:
    """The distribution function of X at y, its slope, and its error."""
    terms = psi.shape[0]
    half_turn = exponential(np.zeros_like(y), np.pi * y)
    waves = powers(half_turn, half_turn**2, terms)
    waves *= psi
    value, slope, shift = (_tapers(terms, damping) @ waves) * (2 * np.exp(damping * y))
    return value.real + 1 / (math.exp(damping) + 1), slope.real, np.abs(shift)


@cache
def _tapers(terms: int, damping: float) -> Complexes:
    """The weights of the terms in the three sums of `_series`."""
    flat = terms * 3 // 8
    bump = np.concatenate([np.zeros(flat), np.kaiser(terms - flat, math.log(terms) + 8)])
    bump /= bump.sum()
    taper, s = 1 - bump.cumsum() + bump / 2, _nodes(terms, damping)
    return np.asarray(np.stack([taper / s, taper, bump * (terms / 4) / s]))

"""A study's Gaussian prior with infinitely many terms, on a user's data.

Its own hyperparameter θ is integrated out or maximised. The noise level, the offset and a factor
on the scale are integrated out where they are open.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.fitting.columns import Columns
from invstore.engine.fitting.lattices import NEGLIGIBLE, flood, zoom
from invstore.engine.fitting.scales import SPAN, has_scale, log_scale_density
from invstore.engine.fitting.shrinkage import Reduced, Shrinkage
from invstore.engine.fitting.shrunk import Shape, Shrunk
from invstore.engine.fitting.task import Task, probes
from invstore.engine.functions import View
from invstore.engine.hierarchy import Continuous, Fixed, hyperparameter
from invstore.errors import LimitError

# On what the terms that are left out would change, as a share of the sd: the one aimed at while
# the matrices are small, and the most that is accepted.
AIM, TOLERATED = 1e-3, 7e-3
MOST_TERMS, MOST_POINTS = 2**16, 4096  # With more points than this, it also limits the terms.
_SMALL, _MOST_ENTRIES = 2**17, 2**26
_LOG_SIZES = np.arange(-15, 45, 0.05)  # Of the signal over σ.


def gaussian_posterior(task: Task, prior: Fixed | Continuous) -> Shrunk:
    """Doubles the terms until what the rest would change is small, if it falls geometrically."""
    points, operator = task.data.x, prior.operator
    most = (
        MOST_POINTS if len(points) > MOST_POINTS else min(MOST_TERMS, _MOST_ENTRIES // len(points))
    )
    views = View(probes(operator, 256)), View(points[:: -(-len(points) // 32)], image=True)
    terms, change, before, search = task.terms, 0.0, None, _Search(task, prior)
    while terms <= most:
        has_spikes = operator.smoothing == 0 and len(points) <= terms
        columns = Columns(operator, prior.basis, terms, task.offset, points if has_spikes else None)
        fitted = search.posterior(Reduced(task.data, columns, int(task.offset)))
        found = [np.array(fitted.marginals(view).moments()) for view in views]
        if before:
            earlier, change = change, max(map(_change, before, found))
            fall = np.clip(change / earlier, 1 / 6, 3 / 4) if earlier else 1 / 2
            is_small = terms * len(points) < _SMALL and 2 * terms <= most
            if change * fall / (1 - fall) <= (AIM if is_small else TOLERATED):
                return fitted
        terms, before = 2 * terms, found
        del fitted
    raise LimitError(
        f"more than {terms // 2:,} terms of the prior matter on these {len(points):,} points, so "
        "the band would not be right to 1%. Use a smoother prior, or the default one."
    )


def _change(coarse: Floats, fine: Floats) -> float:
    """The largest move of a mean or an sd, over that sd or a typical one: it may be zero."""
    return float(np.max(np.abs(fine - coarse) / np.maximum(fine[1], np.median(fine[1]))))


class _Search:
    """The posterior on any number of terms. It looks for θ where it last found it."""

    def __init__(self, task: Task, prior: Fixed | Continuous) -> None:
        self._task, self._prior = task, prior
        self._free = task.free_scale and not has_scale(prior)
        self._start: tuple[list[float], float] | None = None  # The last modes, and the spacing.

    def posterior(self, reduced: Reduced) -> Shrunk:
        start = self._start
        shapes = self._shapes(_Weigher(self._task, reduced, self._free, quick=True))
        if any(shape.ratios.max() > shape.shrinkage.most for shape in shapes):
            shapes, self._start = [], start
            shapes = self._shapes(_Weigher(self._task, reduced, self._free, quick=False))
        return Shrunk(shapes, np.logaddexp.reduce([shape.log_evidence for shape in shapes]))

    def _shapes(self, weigh: "_Weigher") -> list[Shape]:
        prior = self._prior
        if isinstance(prior, Fixed):
            return [_pruned(shape := weigh(prior), shape.log_joint.max())]
        low, high = prior.span

        @cache
        def at(u: float) -> Shape:
            theta = np.array([low + u * (high - low)])
            shape = weigh(prior.given(theta[0]))
            value = prior.value(theta).repeat(shape.ratios.size)
            return replace(
                shape,
                log_joint=shape.log_joint + (0 if prior.empirical else prior.log_density(theta)),
                values={hyperparameter(prior): value} | shape.values,
            )

        widest = prior.step / (high - low)
        count = 2 ** math.floor(-math.log2(2 * widest))
        starts, step = self._start or ([i / count for i in range(count + 1)], 1 / count)
        heights, step = flood(lambda u: at(u).log_evidence, starts, step, widest)
        sides = {u: max(heights.get(u + s, -math.inf) for s in (-step, step)) for u in heights}
        self._start = [u for u in heights if heights[u] >= sides[u]], step
        if prior.empirical:
            shapes = [at(_maximiser(lambda u: at(u).log_evidence, heights, step))]
        else:
            mass = math.log(step * (high - low))
            shapes = [replace(at(u), log_joint=at(u).log_joint + mass) for u in heights]
        top = max(shape.log_joint.max() for shape in shapes)
        return [kept for shape in shapes if (kept := _pruned(shape, top)).ratios.size]


def _maximiser(height: Callable[[float], float], known: dict[float, float], step: float) -> float:
    from scipy.optimize import minimize_scalar

    best = max(known, key=known.__getitem__)
    bounds = max(best - step, 0), min(best + step, 1)
    found = minimize_scalar(
        lambda u: -height(u), bounds=bounds, method="bounded", options={"xatol": step / 1000}
    )
    return float(found.x)


def _pruned(shape: Shape, top: float) -> Shape:
    kept = shape.log_joint - top > -NEGLIGIBLE
    return replace(
        shape,
        ratios=shape.ratios[kept],
        sigmas=shape.sigmas[kept],
        log_joint=shape.log_joint[kept],
        values={name: values[kept] for name, values in shape.values.items()},
    )


class _Weigher:
    """Weighs the noise levels and the factors under one prior. Its multiples share the work."""

    def __init__(self, task: Task, reduced: Reduced, free: bool, quick: bool) -> None:
        self._task, self._reduced, self._free, self._quick = task, reduced, free, quick
        self._shrinkage: Shrinkage | None = None

    def __call__(self, prior: Fixed) -> Shape:
        columns, [size] = self._reduced.columns, prior.scales(np.ones(1))
        tail = prior.tail(columns.terms) / size**2
        scales = prior.scales(1.0 * first(columns.terms)) / size
        scales = np.append(scales, np.full(self._reduced.matrix.shape[1] - scales.size, tail**0.5))
        shrinkage = self._decomposed(scales)
        given = partial(self._noise_levels, math.log(size * shrinkage.size))

        def log_density(factors: Floats) -> Floats:
            evidence: Floats = np.logaddexp.reduce(given(factors)[1], axis=1)
            return log_scale_density(factors) + evidence

        factors: Floats = np.zeros(1)
        masses: Floats = np.zeros(1)
        if self._free:
            factors = zoom(log_density, SPAN)[0]
            masses = log_scale_density(factors) + math.log(factors[1] - factors[0])
        log_sigmas, joint = given(factors)
        factors = np.exp(factors).repeat(joint.shape[1])
        sigmas = np.exp(log_sigmas).ravel()
        return Shape(
            shrinkage=shrinkage,
            ratios=size * factors / sigmas,
            sigmas=sigmas,
            log_joint=(joint + masses[:, None]).ravel(),
            values={"scale": factors} if self._free else {},
            tail=tail,
        )

    def _decomposed(self, scales: Floats) -> Shrinkage:
        from scipy.interpolate import CubicSpline

        last = self._shrinkage
        if last is None or not np.allclose(last.scales, scales, rtol=1e-9, atol=0):
            self._shrinkage = last = Shrinkage(self._reduced, scales, self._quick)
            squares, volume = last.fit(np.exp(_LOG_SIZES) / last.size)
            self._fit = CubicSpline(_LOG_SIZES, np.column_stack([np.log(squares + 1e-300), volume]))
        return last

    def _noise_levels(self, log_size: float, factors: Floats) -> tuple[Floats, Floats]:
        """Values of log σ and their log masses, with a row for each logarithm of a factor."""

        def log_evidence(log_sigma: Floats) -> Floats:
            sizes = (log_size + factors[:, None] - log_sigma).clip(*_LOG_SIZES[[0, -1]])
            log_squares, volume = np.moveaxis(self._fit(sizes), -1, 0)
            fit = self._reduced.freedom * log_sigma + np.exp(log_squares - 2 * log_sigma) / 2
            return np.asarray(volume - fit)

        if self._task.data.known:
            return (known := np.zeros((factors.size, 1))), log_evidence(known)
        return zoom(log_evidence, (math.log(self._task.least_sigma), 5))

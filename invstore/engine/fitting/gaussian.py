"""A study's Gaussian prior with infinitely many terms, on a user's data.

Its own hyperparameter θ is integrated out or maximised. The noise level, the offset and a factor
on the scale are integrated out where they are open.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.fitting.lattices import NEGLIGIBLE, flood
from invstore.engine.fitting.regressors import Regressors
from invstore.engine.fitting.scales import has_scale
from invstore.engine.fitting.shrinkage import Reduced
from invstore.engine.fitting.shrunk import Shape, Shrunk
from invstore.engine.fitting.task import Task, probes
from invstore.engine.fitting.weighing import Weigher
from invstore.engine.functions import View
from invstore.engine.hierarchy import Continuous, Fixed, hyperparameter
from invstore.errors import LimitError

# On what the terms that are left out would change, as a share of the sd: the one aimed at while
# the matrices are small, and the most that is accepted.
AIM, TOLERATED = 1e-3, 7e-3
MOST_TERMS = 2**16
_SMALL, _MOST_ENTRIES = 2**15, 2**26  # Points times terms.
_MOST_RANK = 4096  # The lesser of the two.


def gaussian_posterior(task: Task, prior: Fixed | Continuous) -> Shrunk:
    """Doubles the terms until what the rest would change is small, if it falls geometrically."""
    points, operator = task.data.x, prior.operator
    affordable = _MOST_ENTRIES // len(points) if len(points) <= _MOST_RANK else _MOST_RANK
    most = min(MOST_TERMS, affordable)
    # The corners too, since polynomials are largest there.
    across = np.concatenate([probes(operator, 256), operator.domain.lattice(np.array([0.0, 1]))])
    views = View(across), View(points[:: -(-len(points) // 32)], image=True)
    terms, change, before, search = task.terms, 0.0, None, _Search(task, prior)
    while terms <= most:
        has_spikes = operator.smoothing == 0 and len(points) <= terms
        regressors = Regressors(
            operator, prior.basis, terms, task.offset, points if has_spikes else None
        )
        fitted = search.posterior(Reduced(task.data, regressors, int(task.offset)))
        found = [np.array(fitted.marginals(view).moments()) for view in views]
        if before:
            earlier, change = change, max(map(_change, before, found, strict=True))
            fall = np.clip(change / earlier, 1 / 6, 0.9) if earlier else 1 / 2
            is_small = terms * len(points) < _SMALL and 2 * terms <= most
            if change * fall / (1 - fall) <= (AIM if is_small else TOLERATED):
                return fitted
        terms, before = 2 * terms, found
        del fitted  # Its matrices are large.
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
        shapes = self._shapes(Weigher(self._task, reduced, self._free))
        return Shrunk(shapes, float(np.logaddexp.reduce([shape.log_evidence for shape in shapes])))

    def _shapes(self, weigh: Weigher) -> list[Shape]:
        prior = self._prior
        if isinstance(prior, Fixed):
            shape = weigh(prior)
            return [shape.above(float(shape.log_joint.max()) - NEGLIGIBLE)]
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
        least = max(float(shape.log_joint.max()) for shape in shapes) - NEGLIGIBLE
        return [shape.above(least) for shape in shapes if shape.log_joint.max() >= least]


def _maximiser(height: Callable[[float], float], known: dict[float, float], step: float) -> float:
    from scipy.optimize import minimize_scalar

    best = max(known, key=known.__getitem__)
    bounds = max(best - step, 0), min(best + step, 1)
    found = minimize_scalar(
        lambda u: -height(u), bounds=bounds, method="bounded", options={"xatol": step / 1000}
    )
    return float(found.x)

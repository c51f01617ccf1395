"""Even lattices that cover the posterior of one real number."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from invstore.engine.arrays import Floats

# In the log posterior. Rare scales carry much of a variance, so cheap nodes are kept for longer.
NEGLIGIBLE, _COSTLY = 15, 10
_POINTS, _WIDEST = 16, 0.25


def zoom(
    log_density: Callable[[Floats], Floats], span: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Midpoints and their log masses, for cheap densities of a logarithm, along the last axis."""
    low, high = np.array(span[:1]), np.array(span[1:])
    while True:
        size = max(_POINTS, math.ceil(np.max(high - low) / _WIDEST))
        step = (high - low) / size
        x = low + step * (np.arange(size) + 0.5)
        logs = log_density(x)
        # Compared by their difference, since a great height would swallow the margin.
        kept = logs - logs.max(axis=-1, keepdims=True) > -NEGLIGIBLE
        before = (kept.argmax(axis=-1, keepdims=True) - 0.5).clip(min=0)
        after = (kept[..., ::-1].argmax(axis=-1, keepdims=True) - 0.5).clip(min=0)
        if np.all((before + after < size / 4) | (step < 1e-9)):
            return np.broadcast_to(x, logs.shape), logs + np.log(step)
        low, high = low + before * step, high - after * step


def flood(
    log_density: Callable[[float], float], starts: Iterable[float], step: float, widest: float
) -> tuple[dict[float, float], float]:
    """The log density where it matters in [0, 1] and the spacing, for a costly density.

    It spreads from the best of the starts, which are multiples of the step, a power of two. That
    is halved down to `widest`, and until it is under 1.4 sds.
    """
    heights = {u: log_density(u) for u in starts}
    while True:
        best = max(heights, key=heights.__getitem__)
        alive = {u: h for u, h in heights.items() if h - heights[best] > -_COSTLY}
        ranked = sorted(alive, key=alive.__getitem__, reverse=True)
        near = (v for u in ranked for v in (u - step, u + step) if 0 <= v <= 1 and v not in heights)
        if (new := next(near, None)) is not None:
            heights[new] = log_density(new)
            continue
        bend = sum(heights[best] - heights.get(best + s, heights[best]) for s in (-step, step))
        if step <= widest and (bend <= 2 or step < widest / 2**10):
            return dict(sorted(alive.items())), step
        step /= 2

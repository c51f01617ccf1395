"""Even lattices that cover the posterior of one real number."""

from collections.abc import Callable, Iterable

import numpy as np

from invstore.engine.arrays import Floats

NEGLIGIBLE = 11  # In the log posterior.


def zoom(
    log_density: Callable[[Floats], Floats], span: tuple[float, float], start: int, points: int
) -> tuple[Floats, Floats]:
    """Midpoints and their log masses, for cheap densities that are given along the last axis.

    The lattice has `start` points over the span, and then so many `points` where the mass is.
    """
    low, high, size = np.array(span[:1]), np.array(span[1:]), start
    while True:
        step = (high - low) / size
        x = low + step * (np.arange(size) + 0.5)
        logs = log_density(x)
        # Compared by their difference, since a great height would swallow the margin.
        kept = logs - logs.max(axis=-1, keepdims=True) > -NEGLIGIBLE
        before = (kept.argmax(axis=-1, keepdims=True) - 0.5).clip(min=0)
        after = (kept[..., ::-1].argmax(axis=-1, keepdims=True) - 0.5).clip(min=0)
        if size == points and np.all((before + after < size / 3) | (step < 1e-9)):
            return np.broadcast_to(x, logs.shape), logs + np.log(step)
        low, high, size = low + before * step, high - after * step, points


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
        alive = {u: h for u, h in heights.items() if h - heights[best] > -NEGLIGIBLE}
        ranked = sorted(alive, key=alive.__getitem__, reverse=True)
        near = (v for u in ranked for v in (u - step, u + step) if 0 <= v <= 1 and v not in heights)
        if (new := next(near, None)) is not None:
            heights[new] = log_density(new)
            continue
        bend = sum(heights[best] - heights.get(best + s, heights[best]) for s in (-step, step))
        if step <= widest and (bend <= 2 or step < 1e-9):
            return dict(sorted(alive.items())), step
        step /= 2

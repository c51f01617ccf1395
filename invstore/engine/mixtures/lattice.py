"""Where the posterior of a continuous hyperparameter lives, and how finely to cover it.

The lattice is chosen before any seed is seen, from the log evidence's expectation and from how
far the noise can move it. It narrows and moves with n.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.exact import Component
from invstore.engine.hierarchy import Continuous
from invstore.engine.mixtures.weights import is_plausible, prominence
from invstore.engine.noise import Noise
from invstore.errors import LimitError

_MOST_POINTS = 4096


class Survey(NamedTuple):
    """The log evidence at several values of θ, over all noise."""

    expected: Floats
    loadings: Floats  # A row for each θ. The distance of two rows is the sd of their difference.
    spreads: Floats  # The total posterior variance at each θ.


class Lattice(NamedTuple):
    thetas: Floats  # Evenly spaced.
    weighty: Floats  # Those on which a typical seed puts much of its weight.
    spreads: Floats


def find_lattice(
    prior: Continuous,
    survey: Callable[[Floats], Survey],
    build: Callable[[float], Component] | None,
) -> Lattice:
    """Without a way to build members, the lattice serves means and variances but not balls."""
    low, high = prior.span
    step, sharpness = (high - low) / 16, None
    while (size := math.ceil((high - low) / step) + 1) <= _MOST_POINTS:
        thetas, spacing = np.linspace(low, high, size, retstep=True)
        score, loadings, spreads = survey(thetas)
        if not prior.empirical:
            score = score + prior.log_density(thetas)
        best = int(score.argmax())
        deficit, sd = score[best] - score, np.linalg.norm(loadings - loadings[best], axis=1)
        bend = np.pad(np.diff(deficit, 2), 1, "edge").clip(min=0)
        # A second mode may hide between two points, by up to an eighth of the bend.
        dip = deficit <= np.minimum(np.roll(deficit, 1), np.roll(deficit, -1))
        slack = dip * bend / 4 + (0 if prior.empirical else prominence(spreads, best))
        kept = np.flatnonzero(is_plausible(deficit - slack, sd)).tolist()
        first, last = max(kept[0] - 1, 0), min(kept[-1] + 1, size - 1)

        curvature = bend[deficit <= 1].max() / spacing**2
        if (
            build
            and not prior.empirical
            and sharpness is None
            and spacing <= 1.5 * _spacing(prior, curvature)
        ):
            # A quantile comes from the flanks of the hyperparameter's posterior.
            flanks = np.unique(thetas[deficit <= 4][[0, -1]])
            gap = max(_separation(build(t), build(t + spacing / 2)) for t in flanks)
            sharpness = (2 * gap / spacing) ** 2
        needed = _spacing(prior, curvature + (sharpness or 0))
        if spacing <= 1.15 * needed:
            if not prior.empirical and kept[-1] == size - 1 and high == prior.span[1]:
                raise LimitError("the hyperprior's tail is so heavy that the spread is infinite")
            span = slice(first, last + 1)
            return Lattice(thetas[span], thetas[deficit <= 2 + sd], spreads[span])
        low, high = thetas[first], thetas[last]
        step = max(needed, min(spacing / 2, (high - low) / 16))
    raise LimitError(f"the hyperparameter needs more than {_MOST_POINTS:,} quadrature points")


def _spacing(prior: Continuous, curvature: float) -> float:
    """At 1.1 sds, the trapezoid rule integrates a normal density to 10⁻⁶.

    Interpolating to a maximiser is less forgiving.
    """
    return min(prior.step, 1.1 / math.sqrt(curvature + 1e-9)) / (2 if prior.empirical else 1)


def _separation(one: Component, other: Component) -> float:
    """How many sds apart their squared distances lie. A mixture's balls must resolve that too."""
    posteriors = [member.posterior(Noise.silence(member.width)) for member in (one, other)]
    pairs = [
        [posterior.to_truth().outline() for posterior in posteriors],
        [posterior.to_mean().outline() for posterior in posteriors],
    ]
    # The floor stands for the accuracy asked: a shift below it need not be resolved.
    gaps = (abs(a.mean - b.mean) / np.sqrt(a.variance + (2e-4 * a.mean) ** 2) for a, b in pairs)
    return float(max(gap[0] for gap in gaps))

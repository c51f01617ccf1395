"""How much of an infinite Gaussian posterior must be treated one coordinate at a time."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import RankFunction
from invstore.engine.decoupled.data import Classes, Decoupled
from invstore.engine.decoupled.update import Quadratic, update
from invstore.engine.sequences.aliasing import Unaliased
from invstore.errors import LimitError

MAX_HEAD = 2**23
# The sd of what the noise past the head would add to a squared error, as a share of it.
TOLERANCE = 2e-4


class Truncation(NamedTuple):
    head: int  # The classes whose noise is drawn. Later ones enter by their expectation.
    bands: int  # The members of a class whose correlations count.


def truncate(data: Decoupled, prior: RankFunction) -> Truncation:
    """A truncation that keeps every metric to 0.1%, chosen without looking at any seed."""
    clean = replace(data, aliasing=Unaliased())
    classes = clean.classes(head=0)
    k = classes.j.astype(float)
    informed = prior(k) * data.singular_values(k) ** 2 >= data.noise_sd**2
    balance = int(classes.j[informed.argmin()]) if not informed.all() else clean.aliasing.classes

    posterior = update(clean, prior, classes.j, 1)
    miss = Quadratic(*(coefficient[:, 0] for coefficient in posterior.miss))
    noisy = (_last_noisy(square, classes) for square in (miss, posterior.prediction_miss))
    n = data.aliasing.classes
    head = min(n, max(32, 2 * balance, *noisy))
    if head > MAX_HEAD:
        raise LimitError(
            f"the posterior has {head:.1e} random coordinates, which would not fit in memory "
            f"(the limit is {MAX_HEAD:,}); use a smoother prior or a smaller n"
        )
    # Correlations with band b move a quantile by about b⁻²/√J, where J classes are informed.
    return Truncation(head, math.ceil(64 * min(balance, n) ** 0.75 / n))


def _last_noisy(square: Quadratic, classes: Classes) -> int:
    """The class past which the noise no longer matters to a sum of these squares."""
    expected = classes.truth_counts * square.constant + classes.counts * square.square
    variance = classes.truth_counts * square.linear**2 + 2 * classes.counts * square.square**2
    # The largest terms are left out of the scale, as a lucky seed can make them all small.
    scale = np.sort(expected)[:-3].sum()
    matters = variance[::-1].cumsum()[::-1] > (TOLERANCE * scale) ** 2
    return int(classes.j[min(int(matters.sum()), matters.size - 1)])

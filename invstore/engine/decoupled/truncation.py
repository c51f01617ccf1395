"""How much of an infinite Gaussian posterior must be treated one coordinate at a time."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, RankFunction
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
    image_miss = Quadratic.squared(*posterior.image_miss)
    noisy = [_last_noisy(square, classes) for square in (miss, image_miss)]
    n = data.aliasing.classes
    head = _within_limit(min(n, max(32, data.least_head, 2 * balance, *noisy)))
    # Correlations with band b move a quantile by about b⁻²/√J, where J classes are informed.
    return Truncation(head, math.ceil(64 * min(balance, n) ** 0.75 / n))


def tuning_head(data: Decoupled, prior: RankFunction) -> int:
    """The classes whose noise moves the prior's scale, if the data choose that scale."""
    classes = replace(data, aliasing=Unaliased()).classes(head=0)
    k = classes.j.astype(float)
    loading = data.singular_values(k) / data.noise_sd
    ratio = prior(k) * loading**2
    # The score of the log variance has this noise, and moves it by that over the information.
    energy = classes.truth_counts * (loading * data.truth(k)) ** 2 + classes.counts / 2
    variance = (ratio / (1 + ratio) / (1 + ratio)) ** 2 * energy
    information = float(classes.counts @ (ratio / (1 + ratio)) ** 2) / 2
    head = _last_above(variance, TOLERANCE * max(information, 1), classes)
    return _within_limit(min(head, data.aliasing.classes))


def _within_limit(head: int) -> int:
    if head > MAX_HEAD:
        raise LimitError(
            f"the posterior has {head:.1e} random coordinates, which would not fit in memory "
            f"(the limit is {MAX_HEAD:,}); use a smoother prior or a smaller n"
        )
    return head


def _last_noisy(square: Quadratic, classes: Classes) -> int:
    """The class past which the noise no longer matters to a sum of these squares."""
    expected = classes.truth_counts * square.constant + classes.counts * square.square
    variance = classes.truth_counts * square.linear**2 + 2 * classes.counts * square.square**2
    # The largest terms are left out of the scale, as a lucky seed can make them all small.
    scale = float(np.sort(expected)[:-3].sum())
    return _last_above(variance, TOLERANCE * scale, classes)


def _last_above(variance: Floats, sd: float, classes: Classes) -> int:
    """The class past which the terms of a sum add less than this sd to it."""
    matters = variance[::-1].cumsum()[::-1] > sd**2
    return int(classes.j[min(int(matters.sum()), matters.size - 1)])

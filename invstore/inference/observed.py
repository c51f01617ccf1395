"""A cell's data as points to plot. Where there are too many to form, they are averaged."""

import numpy as np

from invstore.engine.arrays import first
from invstore.engine.counts.binary import BinaryData
from invstore.engine.counts.data import Counts
from invstore.engine.noise import Noise
from invstore.engine.observations import Scattered
from invstore.engine.observations.modal import Modal
from invstore.engine.observations.noisy import Noisy
from invstore.engine.sequences.aliasing import UNALIASED
from invstore.inference.scene import Observations

_EVERY_POINT = 2048
_SIDES = {1: 200, 2: 32}  # Of the grid of averages.


def noisy(data: Noisy, key: str, seed: int) -> Observations:
    """With the very noise that the cell's posterior met."""
    operator = data.operator

    def noise(width: int) -> np.ndarray:
        return np.asarray(data.noise_sd * Noise(key, np.array([seed]), width).values[0])

    if isinstance(data, Scattered):
        x = data.points.x
        y = data.signal + data.at_points(noise(len(x))) / data.points.roots
        return Observations(x, y, "data" if len(x) == data.n else "averaged data")
    if data.sample and data.n <= _EVERY_POINT:
        x, k, label = data.sample.points(operator), first(4 * data.n), "data"
    else:
        side = _SIDES[operator.dimension]
        x = operator.image_domain.lattice((np.arange(side) + 0.5) / side)
        k, label = first(len(x)), "averaged data"
    classes, weights = (data.aliasing if isinstance(data, Modal) else UNALIASED).locate(k)
    own = (classes == k) & (weights != 0)
    coefficients = np.divide(noise(k.size), weights, np.zeros(k.size), where=own)
    y = data.truth_image(x, data.tolerance) + operator.image_basis.combine(x, coefficients)
    return Observations(x, y, label)


def counted(data: Counts) -> Observations:
    """A sample with its counts, or the share of successes in groups of neighbours."""
    if not isinstance(data, BinaryData):
        return Observations(data.x, None, counts=data.counts)
    groups = min(round(data.n**0.5), 100)
    group = ((data.counts.cumsum() - data.counts / 2) * groups / data.n).astype(int)
    sums = [np.bincount(group, v) for v in (data.counts, data.counts * data.x, data.successes)]
    trials, moments, successes = np.array(sums)[:, sums[0] > 0]
    return Observations(moments / trials, successes / trials, "averaged data")

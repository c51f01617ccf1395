"""How many independent draws a set of chains is worth."""

import math

import numpy as np

from invstore.engine.arrays import Floats


def effective_sizes(draws: Floats) -> Floats:
    """The effective sample size for the mean of each column of (iteration, chain, column).

    Autocorrelations are taken about the mean of all chains, so chains that disagree count as
    one draw each at most. They are summed in pairs, up to the first pair that is negative.
    """
    length, chains, columns = draws.shape
    deviations = draws - draws.mean(axis=(0, 1))
    deviations /= np.abs(deviations).max(axis=(0, 1)).clip(min=np.finfo(float).tiny)
    flat = deviations.reshape(length * chains, columns)

    def covariance(lag: int) -> Floats:
        later = flat[lag * chains :]
        return np.asarray(np.einsum("ij,ij->j", flat[: len(later)], later) / len(later))

    variance = covariance(0)
    moving = variance > 0
    total, pair = np.zeros(variance.size), np.full(variance.size, np.inf)
    for lag in range(0, length - 1, 2):
        pair = np.minimum(pair, covariance(lag) + covariance(lag + 1)).clip(min=0)
        total += pair
        if not pair.any():
            break
    time = np.divide(
        2 * total - variance, variance, np.full(total.size, 2.0 * length), where=moving
    )
    return np.asarray(length * chains / time.clip(min=1))


def smallest_effective_size(draws: Floats) -> float:
    """The least over the columns and their absolute deviations, which show a wrong spread."""
    folded = np.abs(draws - draws.mean(axis=(0, 1)))
    return float(
        np.min([*effective_sizes(draws), *effective_sizes(folded), math.prod(draws.shape[:2])])
    )

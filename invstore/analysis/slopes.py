"""Least-squares slopes of a metric's log mean, with a jackknife over seeds."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from invstore.analysis.gaps import usable
from invstore.analysis.moments import Moments, critical, moments


class Fit(NamedTuple):
    exponent: xr.DataArray
    low: xr.DataArray
    high: xr.DataArray
    first_half: xr.DataArray
    second_half: xr.DataArray
    local: xr.DataArray  # Between neighbouring sizes, along `n_step`.
    local_margin: xr.DataArray
    cells: xr.DataArray


def fit(values: xr.DataArray, means: Moments, n: xr.DataArray, x: xr.DataArray) -> Fit:
    """The exponent e in: mean over seeds ∝ exp(−e·x). Sizes without a result are left out."""
    mean = usable(means.mean).where(x.notnull())
    count, y = means.seeds.where(mean.notnull()), -log(mean)
    log_n = log(n).where(y.notnull())
    side = (log_n - (least(log_n) - least(-log_n)) / 2).round(6)

    def slope(used: xr.DataArray) -> xr.DataArray:
        return total(_weights(x.where(used)) * y)

    # Leaving a seed out at every size at once allows for any dependence between its cells. It
    # changes only the sizes that have it, so each size may have its own count of seeds.
    weights = _weights(x.where(y.notnull()))
    ratio = 1 + (mean - values) / (mean * (count - 1).where(count > 1))
    change = total(weights * log(ratio.where(ratio > 0)))
    exponent, (below, above) = slope(y.notnull()), _margins(change, fewest=least(count))

    # Each size has noise of its own, so the errors at the two ends of a step add in squares.
    before, after = ends(critical(count) * means.se / mean)
    return Fit(
        exponent=exponent,
        low=exponent - below,
        high=exponent + above,
        first_half=slope(side <= 0),
        second_half=slope(side >= 0),
        local=_step(y) / _step(x),
        local_margin=(before**2 + after**2) ** 0.5 / _step(x),
        cells=count.sum("n_index").astype(int),
    )


def _weights(x: xr.DataArray) -> xr.DataArray:
    """The slope is Σ weights·y. They are NaN where x is, and everywhere if one size is left."""
    sizes = x.count("n_index")
    centred = x - x.sum("n_index") / sizes.where(sizes > 1)
    return centred / total(centred**2)


def total(array: xr.DataArray) -> xr.DataArray:
    return array.sum("n_index", min_count=1)


def least(array: xr.DataArray) -> xr.DataArray:
    return array.fillna(np.inf).min("n_index").where(array.count("n_index") > 0)


def log(array: xr.DataArray) -> xr.DataArray:
    return xr.DataArray(np.log(array))


def ends(array: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """The values before and after each step from one size to the next."""
    array = array.rename(n_index="n_step")
    return array.isel(n_step=slice(-1)), array.isel(n_step=slice(1, None))


def _margins(change: xr.DataArray, fewest: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """How far the interval reaches down and up, from what each seed adds to the exponent.

    A series prior's radius is skewed, and Student's interval then falls short on the side of the
    long tail. That side gets the first Cornish–Fisher term, skewness·(2t² + 1)/(6√seeds).
    """
    sums = xr.Dataset(moments(change)._asdict() | {"cubes": moments(change**3).mean}).compute()
    seeds, mean, se = sums["seeds"], sums["mean"], sums["se"]
    third = sums["cubes"] - 3 * mean * se**2 * (seeds - 1) - mean**3
    # Fisher's unbiased third cumulant over the cubed sd, which is se·√seeds.
    divisor = (seeds - 1) * (seeds - 2) * se**3
    skewness = (third * seeds**0.5 / divisor.where(divisor > 0)).fillna(0)
    shift = skewness * (2 * critical(seeds) ** 2 + 1) / (6 * seeds**0.5)
    # A half-finished grid knows the error no better than its size with the fewest seeds does.
    reach, error = critical(fewest), se * (seeds - 1)
    return (reach - shift.clip(max=0)) * error, (reach + shift.clip(min=0)) * error


def _step(array: xr.DataArray) -> xr.DataArray:
    before, after = ends(array)
    return after - before

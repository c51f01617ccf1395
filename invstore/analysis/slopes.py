"""Least-squares slopes of a metric's log mean, with a jackknife over seeds."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from invstore.analysis.summary import count_and_mean

CONFIDENCE = 0.95


class Fit(NamedTuple):
    exponent: xr.DataArray
    margin: xr.DataArray  # Half the length of its interval.
    first_half: xr.DataArray
    second_half: xr.DataArray
    local: xr.DataArray  # Between neighbouring sizes, along `n_mid`.
    smallest: xr.DataArray  # The log of the smallest n with a result.
    largest: xr.DataArray
    cells: xr.DataArray


def fit(values: xr.DataArray, x: xr.DataArray) -> Fit:
    """The exponent e in: mean over seeds ∝ exp(−e·x). Sizes without a result are left out."""
    means = xr.Dataset(dict(zip(("count", "mean"), count_and_mean(values), strict=True))).compute()
    count, mean = means["count"], means["mean"].where((means["mean"] > 0) & x.notnull())
    y = -log(mean)
    log_n = log(values["n"].astype(float)).where(y.notnull())
    smallest, largest = log_n.fillna(np.inf).min("n"), log_n.fillna(-np.inf).max("n")
    smallest, largest = smallest.where(y.count("n") > 0), largest.where(y.count("n") > 0)
    side = (log_n - (smallest + largest) / 2).round(6)

    def slope(used: xr.DataArray) -> xr.DataArray:
        return (_weights(x.where(used)) * y).sum("n", min_count=1)

    # Leaving a seed out at every size at once allows for any dependence between its cells.
    weights = _weights(x.where(y.notnull()))
    ratio = 1 + (mean - values) / (mean * (count - 1).where(count > 1))
    change = (weights * log(ratio.where(ratio > 0))).sum("n", min_count=1)
    sums = {"seeds": change.count("seed"), "sum": change.sum("seed")}
    jackknife = xr.Dataset(sums | {"squares": (change**2).sum("seed")}).compute()
    seeds = jackknife["seeds"].where(count.where(y.notnull()).fillna(np.inf).min("n") > 1)
    seeds = seeds.where(seeds > 1)
    variance = (jackknife["squares"] - jackknife["sum"] ** 2 / seeds) * (seeds - 1) / seeds
    critical = xr.apply_ufunc(special.stdtrit, seeds - 1, (1 + CONFIDENCE) / 2)

    sizes = values["n"].values.astype(float)
    local = (y.diff("n") / x.diff("n")).rename(n="n_mid")
    return Fit(
        exponent=slope(y.notnull()),
        margin=critical * variance.clip(min=0) ** 0.5,
        first_half=slope(side <= 0),
        second_half=slope(side >= 0),
        local=local.assign_coords(n_mid=np.sqrt(sizes[1:] * sizes[:-1])),
        smallest=smallest,
        largest=largest,
        cells=count.where(y.notnull(), 0).sum("n"),
    )


def log(array: xr.DataArray) -> xr.DataArray:
    return xr.DataArray(np.log(array))


def _weights(x: xr.DataArray) -> xr.DataArray:
    """The slope is Σ weights·y. They are NaN where x is, and everywhere if one size is left."""
    sizes = x.count("n")
    centred = x - x.sum("n") / sizes.where(sizes > 1)
    return centred / (centred**2).sum("n", min_count=1)

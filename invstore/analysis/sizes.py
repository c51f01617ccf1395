"""The sample size at which a metric's mean falls to a target."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from invstore.analysis.gaps import gaps
from invstore.analysis.moments import critical, moments
from invstore.analysis.names import restored
from invstore.analysis.predictions import abscissa, predictions
from invstore.analysis.rates import sloping
from invstore.analysis.variables import chosen, described
from invstore.errors import InputError

type Target = float | Sequence[float]
type Floats = NDArray[np.float64]

_HUGE = 700  # Its exponential is near the largest float.


def sample_size(cells: xr.Dataset, target: Target, metric: str | None) -> xr.Dataset:
    targets = np.asarray(target)
    numbers = targets.dtype.kind in "iuf" and targets.ndim <= 1 and targets.size > 0
    if not (numbers and np.all((targets > 0) & (targets < np.inf))):
        raise InputError(f"target must be a positive number or a list of them, not {target!r}.")
    goal = xr.DataArray(targets.astype(float), dims=["target"][: targets.ndim])
    metric = chosen(cells, metric)
    cube = sloping(cells, metric)
    # NumPy loops over 32 dimensions at most, so those with one label are set aside.
    single = [dimension for dimension in cube["value"].dims[:-2] if cube.sizes[dimension] == 1]
    rest = cube.squeeze(single)
    theory = predictions(rest, metric)
    means = moments(rest["value"].reset_coords(drop=True))
    curve = [abscissa(rest["n"], theory), *means]
    *sizes, extrapolated = xr.apply_ufunc(
        _solve,
        *curve,
        goal,
        theory["base"] != "n",
        input_core_dims=[["n_index"]] * len(curve) + [[], []],
        output_core_dims=[[]] * 4,
        output_dtypes=[float, float, float, bool],
        vectorize=True,
        dask="parallelized",
        dask_gufunc_kwargs={"allow_rechunk": True},
    )
    result = {
        "n": described(sizes[0], f"sample size at which {metric} reaches the target"),
        "n_low": described(sizes[1], "lower end of its 95% interval"),
        "n_high": described(sizes[2], "upper end of its 95% interval"),
        "extrapolated": described(extrapolated, "it lies outside the sizes that were run"),
        **{name: c.broadcast_like(sizes[0]) for name, c in gaps(rest, means).counts().items()},
    }
    found = xr.Dataset(result, attrs=cube.attrs | {"metric": metric})
    found = (
        found.reset_coords(drop=True).expand_dims(single).transpose(*cube["value"].dims[:-2], ...)
    )
    labels = cube.drop_dims(["n_index", "seed"]).coords
    return restored(found.assign_coords(labels).assign_coords(target=goal))


def _solve(
    x: Floats, seeds: Floats, mean: Floats, se: Floats, target: float, logarithmic: bool
) -> tuple[float, float, float, bool]:
    """Where one curve, and the lower and upper edge of its band, cross the target."""
    used = np.isfinite(x) & np.isfinite(mean) & (np.nan_to_num(mean) > 0)
    if used.sum() < 2:
        return np.nan, np.nan, np.nan, False
    x, y = x[used], np.log(mean[used] / target)
    margin = critical(seeds[used]) * se[used] / mean[used]
    (early, early_margin), (late, late_margin) = (
        _exponent(x[half], y[half], margin[half])
        for half in (slice(x.size // 2 + 1), slice((x.size - 1) // 2, None))
    )
    # Slopes settle slowly, so beyond the data one may move as far again as it did within them.
    drift = abs(early - late)
    crossings = [_crossing(x, y, early, late)] + [
        _crossing(
            x,
            y + side * margin,
            early + side * (early_margin + drift),
            late - side * (late_margin + drift),
        )
        for side in (-1, 1)
    ]
    log_n = np.exp(np.minimum(crossings, _HUGE)) if logarithmic else np.array(crossings)
    n, low, high = np.where(log_n >= _HUGE, np.inf, np.exp(log_n.clip(0, _HUGE)))
    return n, low, high, not x[0] <= crossings[0] <= x[-1]


def _exponent(x: Floats, y: Floats, margin: Floats) -> tuple[float, float]:
    """By least squares, with its margin. Each size has noise of its own."""
    weights = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
    return -float(weights @ y), float(np.linalg.norm(weights * margin))


def _crossing(x: Floats, y: Floats, early: float, late: float) -> float:
    """The x from which y stays at or below zero, if it goes on with these exponents at the ends."""
    if np.isnan(y).any():
        return np.nan
    if y[-1] > 0:
        return float(x[-1] + y[-1] / late) if late > 0 else np.inf
    if (y <= 0).all():
        return float(x[0] + y[0] / early) if early > 0 else -np.inf
    last = np.flatnonzero(y > 0)[-1]
    return float(x[last] + (x[last + 1] - x[last]) * y[last] / (y[last] - y[last + 1]))

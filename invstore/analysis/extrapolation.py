"""The limit of a curve's slope, from its cells alone.

The slopes s₁ and s₂ over the two halves of the range differ by a drift. At its slowest the drift
is that of a power of log n, and dies as 1/log n. It may also have overshot, and turn back. The
interval spans both, and is widened by the noise and by the steps in the curve.
"""

import math

import xarray as xr

from invstore.analysis.gaps import usable
from invstore.analysis.moments import Moments, critical
from invstore.analysis.slopes import halves, least, log, slope_weights, total

_DECADES = 3 - 1e-9
# These four were chosen on other curves than those that benchmarks/extrapolation.py counts.
_TURN = 0.5  # The share of s₂ − s₁ that may be undone.
_LIKELY = 0.25  # The share of the slowest drift that is expected.
_STEPS = 3  # The factor on the roughness.
_FLOOR = 0.002


def extrapolated(means: Moments, n: xr.DataArray, theory: xr.Dataset) -> xr.Dataset:
    """Its `value`, `low` and `high`, and how much of the half-width is Monte Carlo `noise`.

    No range of n that can be run shows the limit of a power of log n.
    """
    mean = usable(means.mean).where((n > 1) & (theory["base"] == "n"))
    x = log(n).where(mean.notnull())
    is_long = (-least(-x) - least(x) >= _DECADES * math.log(10)) & (x.count("n_index") > 2)
    x = x.where(is_long)
    y, error = theory["known_logs"] * log(x) - log(mean), means.se / mean
    early, late = halves(x)
    first, second = (slope_weights(x.where(half)).fillna(0) + 0 * x for half in (early, late))
    drift = second - first
    to_come = drift * total(second * log(x)) / usable(-total(drift * log(x)))
    variances = (critical(means.seeds) * error) ** 2
    steps = _STEPS**2 * _roughness(x, y, error, late)

    # Each is a sum of weights times the curve, whose sizes have independent errors.
    weights = xr.concat([second - _TURN * drift, second + to_come], "end")
    ends = total(weights * y)
    noise = (weights**2 * variances).where(x.notnull(), 0).sum("n_index", skipna=False)
    margins = (noise + steps * total(weights**2)) ** 0.5 + _FLOOR
    return xr.Dataset(
        {
            "value": total((second + _LIKELY * to_come) * y),
            "low": (ends - margins).min("end", skipna=False),
            "high": (ends + margins).max("end", skipna=False),
            "noise": noise.max("end", skipna=False) ** 0.5,
        }
    )


def _roughness(
    x: xr.DataArray, y: xr.DataArray, error: xr.DataArray, late: xr.DataArray
) -> xr.DataArray:
    """The late sizes' mean square distance from a parabola through all, beyond their noise.

    Where few terms are informed, each new one makes a step.
    """
    directions: list[xr.DataArray] = []
    for own in 1 + 0 * x, x, x**2:
        for earlier in directions:
            own = own - earlier * total(earlier * own)
        directions.append(own / total(own**2) ** 0.5)
        y = y - directions[-1] * total(directions[-1] * y)
    sizes = x.count("n_index")
    excess = (y**2 * sizes / (sizes - 3).clip(min=1) - error**2).where(late)
    return (total(excess) / excess.count("n_index").clip(min=1)).clip(min=0)

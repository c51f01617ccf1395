"""The limit of a curve's slope, from its cells alone.

The slopes s₁ and s₂ over the two halves of a range of log n differ by a drift. At its slowest the
drift is that of a power of log n, and dies as 1/log n. It may also have overshot, and turn back.
The interval spans both, and is widened by the noise and by the steps in the curve.

Where the smallest sizes show that the drift dies quickly, they only mislead. So the range may also
start later, with less drift to come, and the narrowest interval is taken.
"""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from invstore.analysis.gaps import usable
from invstore.analysis.moments import Moments, critical
from invstore.analysis.slopes import log

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool]

_SHORTEST = 3 * math.log(10) - 1e-9
# These were chosen on other curves than those that benchmarks/extrapolation.py counts.
_STARTS = (0.25, 0.4)  # As shares of the range.
_TURN = 0.5  # The share of s₂ − s₁ that may be undone.
_LIKELY = 0.25  # The share of the greatest drift to come that is expected.
_STEPS = 3  # The factor on the roughness.
_FLOOR = 0.002


class _Curves(NamedTuple):
    """The sizes are along the last axis. Where one is not `known`, the others hold 1."""

    known: Flags
    x: Floats  # log n.
    y: Floats  # −log mean.
    error: Floats  # Of y.
    seeds: Floats


def extrapolated(means: Moments, n: xr.DataArray, theory: xr.Dataset) -> xr.Dataset:
    """Its `value`, `low` and `high`, and how much of the half-width is Monte Carlo `noise`.

    No range of n that can be run shows the limit of a power of log n.
    """
    mean = usable(means.mean).where((n > 1) & (theory["base"] == "n"))
    x = log(n.where(n > 1))
    given = xr.broadcast(x, theory["known_logs"] * log(x) - log(mean), means.se / mean, means.seeds)
    found = xr.apply_ufunc(
        _narrowest, *given, input_core_dims=[["n_index"]] * 4, output_core_dims=[[]] * 4
    )
    return xr.Dataset(dict(zip(("value", "low", "high", "noise"), found, strict=True)))


@np.errstate(all="ignore")
def _narrowest(x: Floats, y: Floats, error: Floats, seeds: Floats) -> tuple[Floats, ...]:
    known = ~np.isnan(y)
    curves = _Curves(known, *(np.where(known, own, 1.0) for own in (x, y, error, seeds)))
    first, last = _range(curves, known)
    best = _interval(curves, known)
    for start in _STARTS:
        found = _interval(curves, known & (x >= first + start * (last - first) - 1e-6))
        best = np.where(found[2] - found[1] < best[2] - best[1], found, best)
    return tuple(best[..., 0])


def _interval(curves: _Curves, used: Flags) -> Floats:
    """From these sizes, if there are enough. Each estimate is a weighted sum of the curve."""
    x, y = curves.x, curves.y
    first, last = _range(curves, used)
    early, late = (used & (side * (2 * x - first - last) > -1e-6) for side in (-1, 1))
    slope = _slope(x, late)
    drift = slope - _slope(x, early)
    slowest = _sum(slope * np.log(x)) / -_sum(drift * np.log(x))
    power = _dying(curves, curves.known & (x <= first), early, late)
    # A drift that dies as (log n)^(−power) has 1/power as much to come.
    to_come = drift * np.minimum(slowest, (slowest / np.fmax(power, 1)).clip(min=1))
    weights = np.stack([slope - _TURN * drift, slope + to_come])
    noise = _noise(curves, weights)
    steps = _STEPS**2 * _roughness(curves, used, late) * _sum(weights**2)
    ends, margins = _sum(weights * y), np.sqrt(noise**2 + steps) + _FLOOR
    value = _sum((slope + _LIKELY * to_come) * y)
    found = [value, (ends - margins).min(axis=0), (ends + margins).max(axis=0), noise.max(axis=0)]
    is_fair = np.where(
        _sum(used) == _sum(curves.known), _sum(used) > 2, (_sum(used) > 4) & (power > 1)
    )
    return np.where(is_fair & (last - first >= _SHORTEST), found, np.nan)


def _dying(curves: _Curves, before: Flags, early: Flags, late: Flags) -> Floats:
    """The least power of 1/log n at which the drift may die over these three parts, or NaN."""
    x, parts = curves.x, (before, early, late)
    slopes, centres = (
        [_slope(x, own) for own in parts],
        [_sum(x * own) / _sum(own) for own in parts],
    )
    weights = np.diff(slopes, axis=0) / np.diff(centres, axis=0)
    (earlier, later), (doubt, more) = _sum(weights * curves.y), _noise(curves, weights)
    is_clear = (earlier * later > 0) & (abs(earlier) > doubt)
    ratio = np.where(is_clear, (abs(later) + more) / (abs(earlier) - doubt), np.nan)
    # Under the power 1, the ratio is that of a pure logarithm.
    slow_earlier, slow_later = _sum(weights * np.log(x))
    return np.asarray(2 * np.log(ratio) / np.log(slow_later / slow_earlier) - 1)


def _noise(curves: _Curves, weights: Floats) -> Floats:
    """The margin of a weighted sum, by Welch and Satterthwaite. Each size has its own noise."""
    variances = np.where(weights == 0, 0, (weights * curves.error) ** 2)
    whole = _sum(variances)
    freedom = whole**2 / _sum(variances**2 / (curves.seeds - 1).clip(min=1))
    return np.asarray(np.where(whole == 0, 0, critical(freedom + 1) * np.sqrt(whole)))


def _roughness(curves: _Curves, used: Flags, late: Flags) -> Floats:
    """The late sizes' mean square distance from a parabola through all, beyond their noise.

    Where few terms are informed, each new one makes a step.
    """
    rest, directions = curves.y * used, list[Floats]()
    for power in range(3):
        own = curves.x**power * used
        for earlier in directions:
            own = own - earlier * _sum(earlier * own)
        directions.append(own / np.sqrt(_sum(own**2)))
        rest = rest - directions[-1] * _sum(directions[-1] * rest)
    excess = rest**2 * _sum(used) / (_sum(used) - 3).clip(min=1) - curves.error**2
    return (_sum(np.where(late, excess, 0)) / _sum(late)).clip(min=0)


def _slope(x: Floats, used: Flags) -> Floats:
    """The weights of least squares on these sizes."""
    centred = (x - _sum(x * used) / _sum(used)) * used
    return centred / _sum(centred**2)


def _range(curves: _Curves, used: Flags) -> tuple[Floats, Floats]:
    first = curves.x.min(axis=-1, keepdims=True, where=used, initial=np.inf)
    return first, curves.x.max(axis=-1, keepdims=True, where=used, initial=0)


def _sum(values: Floats | Flags) -> Floats:
    return values.sum(axis=-1, keepdims=True, dtype=np.float64)

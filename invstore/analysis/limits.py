"""The exponent as n grows without bound: the computed one if the cells bear it out."""

import numpy as np
import xarray as xr
from scipy import special

from invstore.analysis.curves import curves
from invstore.analysis.moments import moments
from invstore.analysis.names import marked
from invstore.analysis.predictions import exact
from invstore.analysis.slopes import log

# The least half-widths of a computed exponent's interval, and of its power of log n.
_MARGIN, _LOG_MARGIN = 1e-4, 0.02
_RADII = ("radius", "credible_radius")
_SEEDS = 1000  # So many are enough to check an exact risk.
_SLACK = 0.04  # Of a mean square: the risk is summed by quadrature, and ignores a grid's aliases.
_FALSE_ALARM = 1e-6


def limits(
    cells: xr.Dataset, metric: str, theory: xr.Dataset, extrapolated: xr.Dataset
) -> xr.Dataset:
    """With the variables of the extrapolated ones, and `is_computed` and the power of log n."""
    is_computed = theory["limit"].notnull()
    if is_computed.any():
        for name in {"error", "spread", metric} & {*cells.data_vars}:
            is_computed = is_computed & ~_departs(curves(cells, str(name)), str(name))
    margin = theory["margin"] + _MARGIN
    computed = {
        "value": theory["limit"],
        "low": theory["limit"] - margin,
        "high": theory["limit"] + margin,
        "noise": 0 * margin,
    }
    found = {name: own.where(is_computed, extrapolated[name]) for name, own in computed.items()}
    return xr.Dataset(found).assign(
        is_computed=is_computed,
        log_power=theory["limit_log_power"].where(is_computed),
        log_margin=theory["log_margin"] + _LOG_MARGIN,
    )


def _departs(cube: xr.Dataset, name: str) -> xr.DataArray:
    """Whether the cells' mean square differs from the exact one by more than chance."""
    expected = exact(cube, name)
    sizes = expected.notnull().any([d for d in expected.dims if d != "n_index"]).values
    if not sizes.any():
        return xr.DataArray(False)
    values = cube["value"].reset_coords(drop=True).isel(n_index=sizes, seed=slice(_SEEDS))
    seeds, mean, se = moments(values**2).computed()
    chance = -special.stdtrit(seeds - 1.0, _FALSE_ALARM) * se / mean
    least, most = _quantile_over_mean(cube) if name in _RADII else (1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = mean / expected.isel(n_index=sizes) ** 2
        gap = np.maximum(log(ratio / most), log(least / ratio))
    return xr.DataArray(gap > chance + _SLACK).any("n_index")


def _quantile_over_mean(cube: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """A squared radius is a quantile of a sum of squared normals, and only its mean is exact.

    Their ratio lies about between that of one term and that of infinitely many, which is 1.
    """
    level = cube.coords.get(marked("level"), xr.DataArray(np.nan)).reset_coords(drop=True)
    one_term = xr.DataArray(special.chdtri(1, 1 - level))
    return one_term.clip(max=1) / 1.6, one_term.clip(min=1) * 1.6

"""Means over seeds, with their Monte Carlo standard errors."""

import json

import xarray as xr

from invstore.analysis.moments import Moments, moments
from invstore.analysis.names import free, names_in
from invstore.analysis.variables import (
    ARRAY_DIMENSIONS,
    along,
    array_dimensions,
    described,
    done,
    long_name,
    metrics,
)


def summary(cells: xr.Dataset) -> xr.Dataset:
    cells = along(cells, "seed")
    means = {name: moments(cells[name]) for name in metrics(cells)}
    count = described(done(cells).sum("seed"), "seeds with a result")
    return estimates(cells, means, count, "mean over seeds", "standard error")


def estimates(
    cells: xr.Dataset, found: dict[str, Moments], count: xr.DataArray, value: str, error: str
) -> xr.Dataset:
    """Each estimate under its variable's name. Its attributes name its error and its count."""
    taken = names_in(cells)
    total = free("count", taken)
    result, counts = {}, {total: count}
    for name, (seeds, mean, se) in found.items():
        about = long_name(cells[name])
        se_name, count_name = free(f"{name}_se", taken), free(f"{name}_count", taken)
        result[name] = described(mean, f"{about}, {value}").assign_attrs(
            standard_error=se_name, count=count_name
        )
        result[se_name] = described(se, f"{about}, {error}")
        counts[count_name] = described(seeds, f"{about}, seeds with a value")
    inner = array_dimensions(cells)
    attributes = cells.attrs | ({ARRAY_DIMENSIONS: json.dumps(inner)} if inner else {})
    return xr.Dataset(result | counts, attrs=attributes)

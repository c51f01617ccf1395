"""Means over seeds, with their Monte Carlo standard errors."""

import xarray as xr

from invstore.analysis.curves import along
from invstore.analysis.moments import moments
from invstore.analysis.variables import described, done, estimated, long_name


def summary(cells: xr.Dataset) -> xr.Dataset:
    cells = along(cells, "seed")
    result = {}
    for name in estimated(cells):
        _, mean, se = moments(cells[name])
        result[name] = described(mean, f"{long_name(cells[name])}, mean over seeds")
        result[f"{name}_se"] = described(se, f"{long_name(cells[name])}, standard error")
    result["count"] = described(done(cells).sum("seed"), "seeds with a result")
    return xr.Dataset(result, attrs=cells.attrs)

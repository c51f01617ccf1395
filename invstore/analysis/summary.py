"""Means over seeds, with their Monte Carlo standard errors."""

import xarray as xr

from invstore.analysis.curves import along
from invstore.analysis.moments import moments
from invstore.errors import InputError, suggestion
from invstore.storage.cube import Status


def summary(cells: xr.Dataset) -> xr.Dataset:
    cells = along(cells, "seed")
    result = {}
    for name in metrics(cells):
        _, mean, se = moments(cells[name])
        result[name] = described(mean, f"{long_name(cells[name])}, mean over seeds")
        result[f"{name}_se"] = described(se, f"{long_name(cells[name])}, standard error")
    result["count"] = described(done(cells).sum("seed"), "seeds with a result")
    return xr.Dataset(result, attrs=cells.attrs)


def done(cells: xr.Dataset) -> xr.DataArray:
    if "status" in cells:
        return cells["status"] == Status.DONE.value
    return cells[metrics(cells)].to_dataarray().notnull().any("variable")


def metrics(cells: xr.Dataset) -> list[str]:
    """The variables with a value for each cell."""
    return [
        str(name) for name in cells.data_vars if name != "status" and "seed" in cells[name].dims
    ]


def only(cells: xr.Dataset, metric: str) -> xr.Dataset:
    """The dataset with just this variable."""
    cells = along(cells, "seed")
    if metric not in metrics(cells):
        raise InputError(f"there is no metric {metric}. {suggestion(metric, metrics(cells))}")
    return cells[[metric]]


def long_name(array: xr.DataArray) -> str:
    return str(array.attrs.get("long_name", array.name))


def described(array: xr.DataArray, text: str) -> xr.DataArray:
    return array.drop_attrs(deep=False).assign_attrs(long_name=text)

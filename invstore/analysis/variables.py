"""Which variables a dataset has, and which of them are arrays."""

import json
import operator
from collections.abc import Hashable
from functools import reduce

import xarray as xr

from invstore.analysis.keys import declared
from invstore.errors import InputError, suggestion
from invstore.storage.cube import Status

HEADLINE = ("radius", "error")
ARRAY_DIMENSIONS = "array_dimensions"  # A summary's attribute, since it has no seed to tell by.


def along(cells: xr.Dataset, name: str) -> xr.Dataset:
    """With this coordinate along a dimension, which selecting a single label removes."""
    if name not in cells.coords and name not in cells.dims:
        raise InputError(f"the dataset has no {name}. Start from what open or query returns.")
    return cells if cells[name].dims else cells.expand_dims(name, axis=-1)


def done(cells: xr.Dataset) -> xr.DataArray:
    if "status" in cells:
        return cells["status"] == Status.DONE.value
    inner = array_dimensions(cells)
    arrays = (cells[name] for name in metrics(cells))
    return reduce(operator.or_, (a.notnull().any(set(a.dims) & set(inner)) for a in arrays))


def metrics(cells: xr.Dataset) -> list[str]:
    """The variables with a value, or an array of values, for each cell."""
    return [
        str(name) for name in cells.data_vars if name != "status" and "seed" in cells[name].dims
    ]


def array_dimensions(dataset: xr.Dataset) -> list[Hashable]:
    """Those that run within a cell's result, and not from cell to cell."""
    shapes = [array.dims for array in dataset.data_vars.values()]
    if "status" in dataset:
        inner = set(dataset.dims) - set(dataset["status"].dims)
    else:
        inner = {d for dims in shapes if "seed" in dims for d in dims[dims.index("seed") + 1 :]}
        inner -= {"configuration", *declared(dataset)}
        inner |= set(json.loads(dataset.attrs.get(ARRAY_DIMENSIONS, "[]")))
    return list(dict.fromkeys(d for dims in shapes for d in dims if d in inner))


def scalars(cells: xr.Dataset) -> list[str]:
    """The metrics that are one number for each cell."""
    inner = set(array_dimensions(cells))
    return [name for name in metrics(cells) if inner.isdisjoint(cells[name].dims)]


def chosen(cells: xr.Dataset, metric: str | None) -> str:
    """The metric, which must exist. By default the radius, the error or the first; arrays last."""
    if 0 in cells.sizes.values():
        raise InputError("the dataset has no cell.")
    cells = along(cells, "seed")
    if not (known := metrics(cells)):
        raise InputError("no cell has a result, so there is no metric.")
    if metric is None:
        plain = scalars(cells) or known
        metric = next(name for name in (*HEADLINE, *plain) if name in plain)
    if metric not in known:
        raise InputError(f"there is no metric {metric}. {suggestion(metric, known)}")
    return metric


def long_name(array: xr.DataArray) -> str:
    return str(array.attrs.get("long_name", array.name))


def described(array: xr.DataArray, text: str) -> xr.DataArray:
    return array.drop_attrs(deep=False).assign_attrs(long_name=text)

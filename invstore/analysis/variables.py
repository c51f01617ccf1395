"""Which variables a dataset has, and what results may be called."""

from collections.abc import Hashable, Iterable

import xarray as xr

from invstore.analysis.curves import along
from invstore.errors import InputError, suggestion
from invstore.storage.cube import Status

HEADLINE = ("radius", "error")


def done(cells: xr.Dataset) -> xr.DataArray:
    if "status" in cells:
        return cells["status"] == Status.DONE.value
    return cells[metrics(cells)].to_dataarray().notnull().any("variable")


def metrics(cells: xr.Dataset) -> list[str]:
    """The variables with a value for each cell."""
    return [
        str(name) for name in cells.data_vars if name != "status" and "seed" in cells[name].dims
    ]


def chosen(cells: xr.Dataset, metric: str | None) -> str:
    """The metric, which must exist. By default the radius, or else the error, or else the first."""
    if 0 in cells.sizes.values():
        raise InputError("the dataset has no cell.")
    known = metrics(along(cells, "seed"))
    if not known:
        raise InputError("no cell has a result, so there is no metric.")
    if metric is None:
        metric = next(name for name in (*HEADLINE, *known) if name in known)
    if metric not in known:
        raise InputError(f"there is no metric {metric}. {suggestion(metric, known)}")
    return metric


def require_free(names: Iterable[str], taken: Iterable[Hashable]) -> None:
    """A user's own model may have called a key or a variable what a result is called."""
    if clash := sorted(set(names) & set(taken)):
        raise InputError(
            f"{clash[0]} is also the name of a result. Rename it first, as in "
            f"ds.rename({{'{clash[0]}': 'my_{clash[0]}'}})."
        )


def estimated(cells: xr.Dataset) -> list[str]:
    """The metrics, each of which is about to get a standard error beside it."""
    names = metrics(cells)
    require_free(["count", *(f"{name}_se" for name in names)], cells.variables)
    return names


def long_name(array: xr.DataArray) -> str:
    return str(array.attrs.get("long_name", array.name))


def described(array: xr.DataArray, text: str) -> xr.DataArray:
    return array.drop_attrs(deep=False).assign_attrs(long_name=text)

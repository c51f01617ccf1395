"""Any dataset of cells as curves: a setting, its sample sizes in order, and the seeds.

An experiment's cube, a selection from it and a ragged query all take this one shape, with the
dimensions `(*settings, n_index, seed)`. There `n` is a coordinate, which is NaN past a curve's end.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from invstore.analysis.gaps import usable
from invstore.analysis.names import DERIVED, aside
from invstore.analysis.variables import along, done, long_name, scalars
from invstore.errors import InputError


def curves(cells: xr.Dataset, metric: str) -> xr.Dataset:
    """Lazily, the metric as `value` beside `status` and any `ess`, with the keys set aside."""
    usable_sizes = sizes(cells)
    cells = along(along(cells, "seed"), "n")
    variables = {
        "value": cells[metric].assign_attrs(long_name=long_name(cells[metric])),
        "status": cells["status"] if "status" in cells else done(cells).astype(np.int8),
        **({"ess": cells["ess"]} if "ess" in scalars(cells) else {}),
    }
    cells = xr.Dataset({name: aside(array) for name, array in variables.items()}, attrs=cells.attrs)
    (dimension,) = cells["n"].dims
    if not (kept := np.isin(cells["n"], usable_sizes)).all():
        cells = cells.isel({dimension: kept})
    if parameters(cells, dimension).assign(n=cells["n"].values).duplicated().any():
        raise InputError(
            "two configurations have the same coordinates, as when they differ only in an array. "
            "Select one of them, or open their experiment."
        )
    if dimension != "n":
        cells = _gathered(cells, dimension)
    else:
        cells = cells.sortby("n").drop_indexes("n").rename_dims(n="n_index")
    return cells.assign_coords(n=cells["n"].astype(float)).transpose(..., "n_index", "seed")


def sizes(cells: xr.Dataset) -> NDArray[Any]:
    """The distinct sample sizes that a curve can have: those with a finite logarithm."""
    if "n" not in cells.coords:
        cause = "the study has no key n"
    elif cells["n"].dtype.kind not in "iuf":
        cause = "here n is not a number"
    elif (found := np.unique(cells["n"].values[usable(cells["n"]).notnull().values])).size:
        return found
    else:
        cause = "here no n is positive and finite"
    raise InputError(f"rates and curves over n need sample sizes, and {cause}.")


def parameters(cells: xr.Dataset, dimension: Hashable) -> pd.DataFrame:
    """The coordinates that describe each position along this dimension."""
    columns = {
        name: coordinate.values
        for name, coordinate in cells.coords.items()
        if coordinate.dims == (dimension,) and name not in (dimension, *DERIVED)
    }
    return pd.DataFrame(columns, pd.RangeIndex(cells.sizes[dimension]))


def groups(table: pd.DataFrame) -> NDArray[np.integer]:
    """A number for each distinct row, in the order in which they first appear."""
    if table.columns.empty:
        return np.zeros(len(table), np.intp)
    return table.groupby(list(table), sort=False, dropna=False).ngroup().to_numpy(np.intp)


def _gathered(cells: xr.Dataset, dimension: Hashable) -> xr.Dataset:
    """Configurations that differ only in n become a row, padded to the length of the longest."""
    table = parameters(cells, dimension)
    setting = groups(table.drop(columns="n"))
    size = table["n"].groupby(setting).rank().to_numpy(np.intp) - 1
    places = np.full((setting.max() + 1, size.max() + 1), -1)
    places[setting, size] = np.arange(len(table))
    real = xr.DataArray(places >= 0, dims=("setting", "n_index"))
    # The padding repeats a curve's last configuration, so that it reads no further chunk.
    places = np.take_along_axis(places, real.values.cumsum(1) - 1, 1)

    def folded(variable: xr.Variable[Any, Any, Any]) -> xr.DataArray:
        taken = variable.transpose(dimension, ...)[places.ravel()]
        data = taken.data.reshape(*places.shape, *taken.shape[1:])
        dimensions = (*real.dims, *taken.dims[1:])
        return xr.DataArray(data, dims=dimensions, attrs=variable.attrs).where(real)

    first = cells.coords.to_dataset().drop_vars([dimension, "n"], errors="ignore")
    first = first.isel({dimension: xr.Variable("setting", places[:, 0])}, missing_dims="ignore")
    return xr.Dataset(
        {name: folded(array.variable) for name, array in cells.data_vars.items()},
        {name: c.variable for name, c in first.coords.items()} | {"n": folded(cells["n"].variable)},
        cells.attrs,
    )

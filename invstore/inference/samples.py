"""A user's arrays, pandas and xarray objects or files, as checked columns with no gaps."""

import os
import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from invstore.errors import InputError
from invstore.inference.columns import Column, Spelling, decimal_mark, numbers, positions
from invstore.inference.tables import place, read_table

type Reader = Callable[[Column, Spelling], Column]


@dataclass(frozen=True, kw_only=True)
class Sample:
    x: list[Column]  # One for each axis.
    y: Column | None
    sd: Column | None


def gather(
    x: Any, y: Any, sigma: Any, *, data: Any, read: Reader | None, spelling: Spelling, encoding: str
) -> Sample:
    """`read` makes numbers of y, and is None for a model that has no y."""
    if read and y is None and data is None and isinstance(x, pd.Series | xr.DataArray):
        x, y = _labels(x), x
    if (y is None) != (read is None):
        raise InputError("y is required." if read else "a density is fitted to x alone: omit y.")
    if data is None:
        return _checked(*_arrays(x, y, sigma), read, spelling)
    names = [x] if isinstance(x, str) else list(x)
    wanted = [*names, *([] if y is None else [y]), *([sigma] if isinstance(sigma, str) else [])]
    if not all(isinstance(name, str | int) for name in wanted):
        raise InputError("with data, x and y are the names of its columns.")
    is_file = isinstance(data, str | os.PathLike)
    try:
        if is_file:
            columns, separator = read_table(data, list(map(str, wanted)), encoding)
            mark = spelling.decimal or decimal_mark(columns, separator)
            spelling = replace(spelling, decimal=mark)
        else:
            columns = _selected(data, wanted)
        axes, rest = columns[: len(names)], iter(columns[len(names) :])
        values = next(rest) if read else None
        return _checked(axes, values, next(rest, sigma), read, spelling)
    except InputError as error:
        raise InputError(f"{data if is_file else 'data'}: {error}") from None


def axes_of(x: Any, name: str) -> list[Column]:
    """A column for each coordinate of these points."""
    if isinstance(x, pd.DataFrame):
        return [x.iloc[:, i] for i in range(x.shape[1])]
    if isinstance(x, list | tuple) and x and all(hasattr(axis, "name") for axis in x):
        return [_column(axis, f"{name}{i + 1}") for i, axis in enumerate(x)]
    table = _array(x, name)
    if table.ndim != 2:
        return [_column(x, name)]
    if table.shape[1] > 3:
        raise InputError(f"{name} must have a row for each point, not the shape {table.shape}.")
    names = [name] if table.shape[1] == 1 else [f"{name}{i + 1}" for i in range(table.shape[1])]
    return list(map(_column, table.T, names, strict=True))


def _labels(y: Column | xr.DataArray) -> list[Any]:
    """What the values are labelled with."""
    if isinstance(y, xr.DataArray):
        return [y[dimension] for dimension in y.dims]
    return [y.index.get_level_values(level) for level in range(y.index.nlevels)]


def _arrays(x: Any, y: Any, sigma: Any) -> tuple[list[Column], Column | None, Any]:
    if any(isinstance(given, str) for given in (x, y, sigma)):
        raise InputError("names of columns need a table: give it as data.")
    if isinstance(y, xr.DataArray):

        def flat(given: Any) -> Any:
            if not isinstance(given, xr.DataArray):
                return given
            try:
                spread = xr.align(given, y, join="exact")[0].broadcast_like(y).transpose(*y.dims)
            except ValueError:
                raise InputError(f"{given.name} and y have different coordinates.") from None
            return pd.Series(spread.values.ravel(), name=given.name)

        x, sigma = [*map(flat, x)] if isinstance(x, list | tuple) else flat(x), flat(sigma)
        y = flat(y)
    series = [s for s in (x, y, sigma) if isinstance(s, pd.Series | pd.DataFrame)]
    if any(len(s) == len(series[0]) and _reordered(s.index, series[0].index) for s in series):
        raise InputError("x, y and sigma have their rows in different orders. Align them first.")
    sd = _column(sigma, "sigma") if np.ndim(sigma) else sigma
    return axes_of(x, "x"), None if y is None else _column(y, "y"), sd


def _reordered(one: pd.Index[Any], other: pd.Index[Any]) -> bool:
    return not one.equals(other) and bool(one.isin(other).all())


def _array(values: Any, name: str) -> Any:
    try:
        return values if hasattr(values, "ndim") else np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths.") from None


def _column(values: Any, name: str) -> Column:
    label, array = getattr(values, "name", None), _array(values, name)
    if isinstance(array, xr.DataArray):
        array = array.values
    if array.ndim == 0 or array.shape[1:] == (1,):
        array = np.ravel(array)
    if array.ndim != 1:
        raise InputError(f"{name} must have one value for each point, not the shape {array.shape}.")
    return pd.Series(array).rename(name if label is None else str(label))


def _selected(data: Any, names: list[Hashable]) -> list[Column]:
    if isinstance(data, xr.DataArray):
        data = data.to_dataset(name=data.name or "y")
    if isinstance(data, xr.Dataset):
        known = list(data.variables)
        arrays = xr.broadcast(*(data[known[place(name, known)]] for name in names))
        return [pd.Series(array.values.ravel(), name=array.name) for array in arrays]
    if not isinstance(data, pd.DataFrame | Mapping):
        raise InputError(f"give a path, a DataFrame, a Dataset or a dict, not {type(data)}.")
    columns = [_column(values, "").rename(str(name)) for name, values in data.items()]
    if isinstance(data, pd.DataFrame):
        levels = [name for name in data.index.names if isinstance(name, str) and name not in data]
        columns += [data.index.get_level_values(str(name)).to_series(data.index) for name in levels]
    return [columns[place(str(name), [column.name for column in columns])] for name in names]


def _checked(
    x: list[Column], y: Column | None, sigma: Any, read: Reader | None, spelling: Spelling
) -> Sample:
    if not x:
        raise InputError("x is required.")
    size = len(x[0])
    for column in (*x, y, sigma):
        if isinstance(column, pd.Series) and len(column) != size:
            raise InputError(f"{x[0].name} has {size:,} values but {column.name} {len(column):,}.")
    columns = [_by_row(axis, positions, spelling) for axis in x]
    if read and y is not None:
        columns.append(_by_row(y, read, spelling))
    if sigma is not None:
        each = sigma if isinstance(sigma, pd.Series) else pd.Series([sigma], name="sigma")
        sd = _by_row(each, numbers, spelling)
        if (sd <= 0).any() or sd.isna().all():
            raise InputError(f"{sd.name} must be positive, not {sd.min():g}.")
        columns.append(sd if each is sigma else pd.Series(np.full(size, sd.iloc[0])))
    whole = np.all([column.notna() for column in columns], axis=0)
    if not whole.any():
        empty = [f": {column.name!r} is empty" for column in columns if column.isna().all()]
        raise InputError(f"there is no row with all of its values{''.join(empty[:1])}.")
    if dropped := size - whole.sum():
        print(f"Dropped {dropped:,} of {size:,} rows for a missing value.", file=sys.stderr)
    kept = [column[whole] for column in columns]
    return Sample(
        x=kept[: len(x)],
        y=kept[len(x)] if read else None,
        sd=None if sigma is None else kept[-1],
    )


def _by_row(column: Column, read: Reader, spelling: Spelling) -> Column:
    """A file's rows are named by their lines, and all others by their places."""
    return read(column if column.index.name == "line" else column.reset_index(drop=True), spelling)

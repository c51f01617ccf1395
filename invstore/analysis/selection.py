"""Choosing cells by their labels, as a command line or a baseline spells them."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from invstore.declaration.filters import Filter, read
from invstore.errors import InputError, suggestion


def select(cells: xr.Dataset, conditions: Iterable[str]) -> xr.Dataset:
    """The cells that meet all conditions, which are written as for a query: `n>=1e6`."""
    kept = {dimension: np.ones(size, bool) for dimension, size in cells.sizes.items()}
    for wanted in read(conditions, {}):
        mask = _meets(cells, wanted)
        if mask.ndim > 1:
            varying = " and ".join(map(str, mask.dims))
            raise InputError(f"{wanted.name} varies with {varying}. Select by those.")
        for dimension in mask.dims:
            kept[dimension] &= mask.values
        if not (mask.any() and all(kept[dimension].any() for dimension in mask.dims)):
            raise InputError(f"no cell meets the conditions on {wanted.name}.")
    return cells.isel({dimension: mask for dimension, mask in kept.items() if not mask.all()})


def _meets(cells: xr.Dataset, wanted: Filter) -> xr.Variable[Any, Any, Any]:
    coordinate = _coordinate(cells, wanted.name)
    if wanted.bounds and not _is_numeric(coordinate):
        raise InputError(f"{wanted.name} is text, so it takes = and no bound.")
    if wanted.bounds:
        return (coordinate >= wanted.bounds[0]) & (coordinate <= wanted.bounds[1])
    if _is_numeric(coordinate):
        return matches(cells, wanted.name, sorted(wanted.numbers or wanted.texts))
    # The texts are all ways to read the condition, of which only some are labels.
    known = set(coordinate.values.ravel())
    labels = {wanted.typed} & known or set(wanted.texts) & known
    return matches(cells, wanted.name, sorted(labels or wanted.texts))


def matches(cells: xr.Dataset, name: str, values: list[Any]) -> xr.Variable[Any, Any, Any]:
    """Where the coordinate has one of these values, each of which must occur."""
    coordinate = _coordinate(cells, name)
    spell = partial(_spelled, name, coordinate)
    known, inverse = np.unique(coordinate.values, return_inverse=True)
    labels = [spell(label) for label in known]
    for value in values:
        if spell(value) not in labels:
            hint = suggestion("" if _is_numeric(coordinate) else value, labels[:30])
            raise InputError(f"there is no {name} {value}. {hint}")
    found = np.isin(labels, [spell(value) for value in values])
    return xr.Variable(coordinate.dims, found[inverse].reshape(coordinate.shape))


def has(cells: xr.Dataset, name: str, value: Any) -> bool:
    try:
        matches(cells, name, [value])
    except InputError:
        return False
    return True


def _spelled(name: str, coordinate: xr.Variable[Any, Any, Any], value: Any) -> str:
    if _is_numeric(coordinate):
        return f"{_number(name, value):.12g}"
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _coordinate(cells: xr.Dataset, name: str) -> xr.Variable[Any, Any, Any]:
    if name not in cells.coords and name not in cells.dims:  # An array may have only positions.
        raise InputError(f"there is no key {name}. {suggestion(name, map(str, cells.coords))}")
    return cells[name].variable.to_base_variable()


def _is_numeric(coordinate: xr.Variable[Any, Any, Any]) -> bool:
    return coordinate.dtype.kind in "iuf"


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError:
        raise InputError(f"{name} is a number, and {value!r} is not.") from None

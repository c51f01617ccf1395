"""Choosing cells by their labels, as a command line or a baseline spells them."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from invstore.errors import InputError, suggestion

_BOUNDS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def select(cells: xr.Dataset, conditions: Iterable[str]) -> xr.Dataset:
    """The cells that meet conditions such as `n>=1e6`. Several values of one key are choices."""
    choices, masks = defaultdict[str, list[str]](list), []
    for condition in conditions:
        if not (parts := re.fullmatch(r"\s*(\w+)\s*([<>]=?|=)\s*(.+?)\s*", condition)):
            raise InputError(f"{condition} is no condition. Write one like beta=1 or 'n>=1e6'.")
        name, sign, text = parts.groups()
        coordinate = _coordinate(cells, name)
        if sign == "=":
            choices[name] += text.split(",") if _is_numeric(coordinate) else [text]
        elif _is_numeric(coordinate):
            masks.append((name, _BOUNDS[sign](coordinate, _number(name, text))))
        else:
            raise InputError(f"{name} is text, so it takes = and not {sign}.")
    masks += [(name, matches(cells, name, values)) for name, values in choices.items()]
    kept = {dimension: np.ones(size, bool) for dimension, size in cells.sizes.items()}
    for name, mask in masks:
        if mask.ndim > 1:
            raise InputError(f"{name} varies with {' and '.join(mask.dims)}. Select by those.")
        for dimension in mask.dims:
            kept[dimension] &= mask.values
        if not (mask.any() and all(kept[dimension].any() for dimension in mask.dims)):
            raise InputError(f"no cell meets the conditions on {name}.")
    return cells.isel({dimension: mask for dimension, mask in kept.items() if not mask.all()})


def matches(cells: xr.Dataset, name: str, values: list[Any]) -> xr.Variable:
    """Where the coordinate has one of these values, each of which must occur."""
    coordinate = _coordinate(cells, name)
    spell = (lambda v: f"{_number(name, v):.12g}") if _is_numeric(coordinate) else str
    known, inverse = np.unique(coordinate.values, return_inverse=True)
    labels = [spell(label) for label in known]
    for value in values:
        if spell(value) not in labels:
            hint = suggestion("" if _is_numeric(coordinate) else value, labels[:30])
            raise InputError(f"there is no {name} {value}. {hint}")
    found = np.isin(labels, [spell(value) for value in values])
    return xr.Variable(coordinate.dims, found[inverse].reshape(coordinate.shape))


def _coordinate(cells: xr.Dataset, name: str) -> xr.Variable:
    if name not in cells.coords:
        raise InputError(f"there is no key {name}. {suggestion(name, map(str, cells.coords))}")
    return cells[name].variable.to_base_variable()


def _is_numeric(coordinate: xr.Variable) -> bool:
    return coordinate.dtype.kind in "iuf"


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} is a number, and {value!r} is not.") from None

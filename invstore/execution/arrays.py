"""One value that a user's function returns, as floats with the axes that it has."""

import re
import sys
from decimal import Decimal
from functools import cache, lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invstore.errors import ReturnError
from invstore.storage.axes import Axes, Axis, Labels, Stack, plain_axes

NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})
MOST_DIMENSIONS = 8

_UNNAMED = re.compile(r"dim_\d+")  # What xarray calls a dimension that was given no name.
_KINDS = {"c": "complex numbers", "m": "durations", "M": "dates"} | dict.fromkeys("SUT", "text")
_ADVICE = {
    "complex numbers": "Return the real and the imaginary part as two variables",
    "text": "Return a number for each outcome, or True and False",
    "durations": "Return a number of seconds",
    "a dict": "Return each entry as a variable of its own, or all of them as a pandas Series",
    "rows of unequal lengths": "Pad them with NaN, or return each as a variable of its own",
}


class _Unfit(Exception):
    """What a value holds that cannot be stored."""


def stack(name: str, value: Any) -> Stack:
    """A copy, since the function may use its array again."""
    try:
        values = _floats(value)
    except _Unfit as unfit:
        advice = _ADVICE.get(str(unfit), "Return real numbers, or arrays of them")
        shown = " ".join(f"{value!r:.60}".split())
        raise ReturnError(
            f"the model's {name} holds {unfit}, which cannot be stored: {shown}. {advice}"
        ) from None
    if values.ndim > MOST_DIMENSIONS:
        raise ReturnError(
            f"the model's {name} has {values.ndim} dimensions, and the limit is {MOST_DIMENSIONS}"
        )
    axes = plain_axes(name, values.shape)
    return Stack(axes if type(value) is np.ndarray else _named(name, value, axes), values[None])


def is_a(value: Any, module: str, *classes: str) -> bool:
    """Without importing the module: a function that has made such a value has done so."""
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, own, ())) for own in classes)


@cache
def checked_name(name: Any, role: str = "variable") -> str:
    """It also names a folder of the published cube."""
    is_text = isinstance(name, str) and name.isprintable() and len(name) <= 60
    if not (is_text and name[:1].isalnum() and not {*name} & {*"/\\"} and name != "zarr.json"):
        raise ReturnError(
            f"the model cannot name a {role} {name!r:.70}. Use up to 60 characters without "
            "slashes, starting with a letter or a digit"
        )
    return str(name)


def _floats(value: Any) -> NDArray[np.float64]:
    if isinstance(value, list | tuple) and not NUMBERS.issuperset(map(type, value)):
        return _joined(value)
    if is_a(value, "numpy.ma", "MaskedArray"):
        values, is_there = np.full(value.shape, np.nan), ~np.ma.getmaskarray(value)
        values[is_there] = _floats(np.asarray(value)[is_there])
        return values
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _Unfit(f"what NumPy cannot read ({error})") from None
    kind = array.dtype.kind
    if kind in "biuf":
        return array.astype(float, order="C")
    if kind != "O":
        if not array.size or (kind in "mM" and np.isnat(array).all()):
            return np.full(array.shape, np.nan)
        raise _Unfit(_KINDS.get(kind, "records"))
    return np.array([_number(entry) for entry in array.flat]).reshape(array.shape)


def _joined(entries: Any) -> NDArray[np.float64]:
    """Entry by entry, since NumPy would drop their masks. A whole row may be missing."""
    rows = list(map(_floats, entries))
    shapes = {row.shape for row in rows if row.ndim or not np.isnan(row)}
    if len(shapes) > 1:
        raise _Unfit("rows of unequal lengths")
    values = np.empty((len(rows), *next(iter(shapes), ())))
    for place, row in enumerate(rows):
        values[place] = row
    return values


def _number(entry: Any) -> float:
    if _is_missing(entry):
        return np.nan
    if isinstance(entry, Real | Decimal | np.bool_):
        try:
            return float(entry)
        except OverflowError:
            raise _Unfit("a number beyond 1e308") from None
    if isinstance(entry, str | complex):
        raise _Unfit("text" if isinstance(entry, str) else "complex numbers")
    raise _Unfit(f"a {type(entry).__name__}")


def _is_missing(entry: Any) -> bool:
    return entry is None or type(entry).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _named(variable: str, value: Any, plain: Axes) -> Axes:
    if is_a(value, "xarray", "DataArray"):
        indexes = value.xindexes
        given = [(d, indexes[d].to_pandas_index() if d in indexes else None) for d in value.dims]
    elif is_a(value, "pandas", "Series", "DataFrame"):
        given = [(index.name, index) for index in value.axes]
    else:
        return plain
    axes: dict[str, Axis] = {}
    for axis, (name, index) in zip(plain, given, strict=True):
        is_named = isinstance(name, str) and name not in axes and not _UNNAMED.fullmatch(name)
        own = checked_name(name, "dimension") if is_named else axis.name
        axes[own] = Axis(own, axis.length, None if index is None else _labels(variable, index))
    return tuple(axes.values())


def _labels(variable: str, index: Any) -> Labels | None:
    """Numbers stay numbers, and all other labels become text."""
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in "iuf":
        labels, distinct = _shared(index.dtype, index.to_numpy().tobytes())
    else:
        labels = tuple(index.tolist())
        if NUMBERS.issuperset(map(type, labels)) and (own := np.array(labels)).dtype != object:
            labels = tuple((own + 0).tolist())  # True is 1.
        else:
            labels = tuple(map(str, labels))
        distinct = len(set(labels))
    is_lacking = index.nlevels == 1 and index.hasnans
    if is_lacking or distinct < len(labels):
        raise ReturnError(
            f"the model's {variable} has {'a missing label' if is_lacking else 'a label twice'}, "
            "so its entries cannot be matched with other cells'. Give each its own label, or "
            "return .to_numpy()"
        )
    return labels or None


@lru_cache(64)
def _shared(dtype: Any, content: bytes) -> tuple[Labels, int]:
    """The labels, and how many differ. One tuple serves all cells: it is larger than a result."""
    labels = tuple(np.frombuffer(content, dtype).tolist())
    return labels, len(set(labels))

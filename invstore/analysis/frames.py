"""Datasets as tables, with a row for each element.

Arrays over different dimensions get rows of their own, so that those never multiply.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from invstore.analysis.names import called
from invstore.analysis.predictions import PREDICTIONS
from invstore.analysis.variables import array_dimensions
from invstore.storage.cube import Status

_STATUS = [flag.name.lower() for flag in Status]
_NULLABLE = {"i": "Int64", "u": "Int64", "b": "boolean"} | dict.fromkeys("OTU", "str")
# What a reader sees of `rates` or `sample_size`. With a value, only a column that has another.
_ALWAYS = object()
_BRIEF = {
    **dict.fromkeys(("n", "n_low", "n_high", "extrapolated"), _ALWAYS),
    **dict.fromkeys(("exponent", "limit", "limit_low", "limit_high"), _ALWAYS),
    "limit_log_power": 0,
    "predicted": _ALWAYS,
    "log_power": 0,
    **dict.fromkeys(("minimax", "verdict", "limit_method"), _ALWAYS),
    **{"needs": "", "ess": None, "base": "n", "missing": 0, "unusable": 0},
}


class Table(NamedTuple):
    frame: pd.DataFrame
    keys: list[str]  # The first columns, which say what a row is about.
    inner: list[str]  # Those of them that run within an array.

    def records(self) -> list[dict[str, Any]]:
        return [{str(k): v for k, v in row.items()} for row in self.frame.to_dict("records")]


def tables(dataset: xr.Dataset, labels: Sequence[str] | None = None) -> list[Table]:
    """One for the numbers, and one for each shape of array. By default dimensions label rows."""
    inner, found = array_dimensions(dataset), []
    outer = [d for d in _dimensions(dataset) if d not in inner] if labels is None else labels
    for part in _parts(dataset.compute()):
        own = [str(d) for d in inner if d in part.dims]
        keys = [*map(str, outer), *own]
        found.append(Table(_filled(part, [*keys, *part.data_vars], inner), keys, own))
    return found


def results(result: xr.Dataset) -> Table:
    """What `rates` or `sample_size` gives, less the local exponents."""
    shared = min((array.dims for array in result.data_vars.values()), key=len)
    (table,) = tables(result[[name for name in result.data_vars if result[name].dims == shared]])
    return table


def brief(result: xr.Dataset) -> Table:
    """The columns of those results that a reader looks at."""
    frame, keys, inner = results(result)
    usual = {called(result, name): value for name, value in _BRIEF.items()}
    shown = [
        name
        for name, value in usual.items()
        if name in frame and (value is _ALWAYS or any(own != value for own in frame[name].dropna()))
    ]
    return Table(frame[[*keys, *shown]], keys, inner)


def sources(fitted: xr.Dataset) -> list[str]:
    """Where the predictions come from and what they claim, or why there are none."""
    texts = (fitted[called(fitted, name)].values.ravel() for name in ("source", "claim"))
    pairs = dict.fromkeys(zip(*texts, strict=True))
    return [f"{source} ({claim})" if claim else source for source, claim in pairs]


def rows(cells: xr.Dataset) -> Iterator[pd.DataFrame]:
    """With all parameters and the status in words, a chunk at a time so that any size will do."""
    dimensions, inner = _dimensions(cells), array_dimensions(cells)
    others = [name for name in cells.coords if name not in (*dimensions, *PREDICTIONS)]
    columns = [*dimensions, *cells.data_vars, *others]
    for part in _parts(cells):
        own = [name for name in columns if name in part.variables or name in part.dims]
        for chunk in _chunks(part):
            table = _filled(chunk, own, inner)
            if "status" in table:
                codes = table["status"].fillna(-1).astype(int)
                table["status"] = pd.Categorical.from_codes(codes, pd.Index(_STATUS))
            for name in set(columns) - set(own):
                dtype = cells[name].dtype
                table[name] = pd.Series(index=table.index, dtype=_NULLABLE.get(dtype.kind, dtype))
            yield table[columns]


def _parts(dataset: xr.Dataset) -> list[xr.Dataset]:
    """The variables by the dimensions of their arrays, numbers first, each with the status."""
    inner = array_dimensions(dataset)
    shapes = {name: set(inner) & set(a.dims) for name, a in dataset.data_vars.items()}
    return [
        dataset[[name for name in shapes if shapes[name] == shape or name == "status"]]
        for shape in sorted(dict.fromkeys(map(frozenset, shapes.values())), key=bool)
    ]


def _chunks(part: xr.Dataset) -> Iterator[xr.Dataset]:
    part, dimensions = part.unify_chunks(), _dimensions(part)
    edges = (np.cumsum([0, *part.chunksizes.get(d, [part.sizes[d]])]) for d in dimensions)
    for block in itertools.product(*map(itertools.pairwise, edges)):
        yield part.isel({d: slice(*ends) for d, ends in zip(dimensions, block, strict=True)})


def _dimensions(dataset: xr.Dataset) -> list[Hashable]:
    return list(dict.fromkeys(d for array in dataset.data_vars.values() for d in array.dims))


def _filled(part: xr.Dataset, columns: list[Hashable], inner: list[Hashable]) -> pd.DataFrame:
    """Without the rows that only pad: seeds that were not declared, and arrays' empty places."""
    table = _frame(part, columns)
    if not set(inner).isdisjoint(part.dims):
        values = table[[name for name in part.data_vars if name != "status"]]
        counts = values.select_dtypes("integer")
        return table[values.drop(columns=list(counts)).notna().any(axis=1) | counts.any(axis=1)]
    return table[table["status"] != Status.NOT_DECLARED] if "status" in table else table


def _frame(dataset: xr.Dataset, columns: list[Hashable]) -> pd.DataFrame:
    sizes = {dimension: dataset.sizes[dimension] for dimension in _dimensions(dataset)}
    dataset = dataset.compute()

    def column(variable: xr.Variable[Any, Any, Any]) -> np.ndarray | pd.Categorical:
        if variable.dtype.kind not in "OTU":
            return np.ravel(variable.set_dims(sizes).values)  # type: ignore[no-untyped-call]
        # A label is kept once, however many rows have it.
        codes, labels = pd.factorize(variable.values.ravel())
        spread = column(xr.Variable(variable.dims, codes.reshape(variable.shape)))
        return pd.Categorical.from_codes(np.asarray(spread), pd.Index(labels))

    return pd.DataFrame({name: column(dataset[name].variable) for name in columns})

"""Datasets as tables, with a row for each element."""

import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from invstore.analysis.predictions import PREDICTIONS
from invstore.storage.cube import Status

_STATUS = [flag.name.lower() for flag in Status]


def results(result: xr.Dataset) -> pd.DataFrame:
    """A column for each dimension and each variable, less the local exponents."""
    result = result.drop_dims(["n_mid", "n_step"], errors="ignore")
    return _frame(result, [*_dimensions(result), *result.data_vars])


def verdicts(fitted: xr.Dataset) -> pd.DataFrame:
    """The columns of `rates` that a reader looks at."""
    table = results(fitted)
    extra = {"ess": "ess" in table, "base": (table["base"] != "n").any()}
    return table[[*table.loc[:, :"verdict"], *(name for name in extra if extra[name])]]


def sources(fitted: xr.Dataset) -> list[str]:
    """Where the predictions come from and what they claim, or why there are none."""
    pairs = dict.fromkeys(
        zip(fitted["source"].values.ravel(), fitted["claim"].values.ravel(), strict=True)
    )
    return [f"{source} ({claim})" if claim else source for source, claim in pairs]


def rows(cells: xr.Dataset) -> Iterator[pd.DataFrame]:
    """With all parameters and the status in words, a chunk at a time so that any size will do."""
    cells = cells.unify_chunks()
    dimensions = _dimensions(cells)
    others = [name for name in cells.coords if name not in (*dimensions, *PREDICTIONS)]
    edges = (np.cumsum([0, *cells.chunksizes.get(d, [cells.sizes[d]])]) for d in dimensions)
    for block in itertools.product(*map(itertools.pairwise, edges)):
        part = cells.isel({d: slice(*ends) for d, ends in zip(dimensions, block, strict=True)})
        table = _frame(part, [*dimensions, *cells.data_vars, *others])
        if "status" in table:
            codes = table["status"].fillna(-1).astype(int)
            table["status"] = pd.Categorical.from_codes(codes, pd.Index(_STATUS))
            table = table[codes != Status.NOT_DECLARED]
        yield table


def _dimensions(dataset: xr.Dataset) -> list[Hashable]:
    return list(dict.fromkeys(d for array in dataset.data_vars.values() for d in array.dims))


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

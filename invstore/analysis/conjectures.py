"""A user's own exponents, in the place of the theory's."""

import math
from numbers import Real
from typing import NamedTuple

import pandas as pd
import xarray as xr

from invstore.analysis.curves import curves
from invstore.analysis.names import aside, free, names_in, unmarked
from invstore.analysis.predictions import predictions
from invstore.errors import InputError

type Given = float | xr.DataArray | None


class Conjecture(NamedTuple):
    """The rate n^(−predicted)·(log n)^log_power. Without a log_power any is allowed."""

    predicted: Given = None
    log_power: Given = None

    def __bool__(self) -> bool:
        return any(part is not None for part in self)


THEORY = Conjecture()  # No conjecture, so the theory is judged.


def expected(
    cells: xr.Dataset, cube: xr.Dataset, metric: str, conjecture: Conjecture
) -> xr.Dataset:
    """What the theory predicts for the cube of these cells' curves, or else the user.

    `has_logs` says whether `log_power` is claimed, and `known_logs` is the best guess at it.
    """
    theory = predictions(cube, metric)
    known = theory["log_power"].where(theory["is_sharp"], 0)
    theory = theory.assign(has_logs=True, known_logs=known)
    if not conjecture:
        return theory
    if conjecture.predicted is None:
        raise InputError("log_power is part of a conjecture, so give predicted too.")
    predicted = _aligned("predicted", conjecture.predicted, cells, cube)
    theory = theory.assign(predicted=predicted, claim="", source="conjecture")
    if conjecture.log_power is None:
        return theory.assign(log_power=0.0, has_logs=False, is_sharp=False)
    power = _aligned("log_power", conjecture.log_power, cells, cube)
    given = power.notnull()
    known = power.where(given, known)
    return theory.assign(
        log_power=power.fillna(0), known_logs=known, has_logs=given, is_sharp=given
    )


def _aligned(
    what: str, conjecture: float | xr.DataArray, cells: xr.Dataset, cube: xr.Dataset
) -> xr.DataArray:
    """The conjecture for each curve, NaN for the labels that it leaves out."""
    if isinstance(conjecture, Real) and math.isfinite(conjecture):
        return xr.DataArray(float(conjecture))
    if not isinstance(conjecture, xr.DataArray):
        raise InputError(f"{what} must be a number or a DataArray, not {conjecture!r}.")
    for name in conjecture.indexes.keys() & cells.coords.keys() - cells.sizes.keys():
        labels = cells[name].variable
        known = conjecture.reindex({name: pd.unique(labels.values.ravel())})
        conjecture = known.sel({name: labels}).drop_vars(name)
    conjecture = conjecture.reset_coords(drop=True).astype(float).compute()
    if conjecture.dims == cells["n"].dims != ("n",):
        # In a query, the configurations of one curve each have a value.
        name, first = free("conjecture", names_in(cells)), cells.drop_dims("seed", errors="ignore")
        given = first.assign({name: conjecture.reindex_like(cells)}).assign_coords(seed=0)
        rows = curves(given[[name]], name)["value"].squeeze("seed")
        if (rows.max("n_index", skipna=True) > rows.min("n_index", skipna=True)).any():
            raise InputError(f"{what} must not vary with n.")
        return rows.isel(n_index=0).reset_coords(drop=True)
    values, conjecture = cube["value"], aside(conjecture)
    if other := [unmarked(name) for name in conjecture.dims if name not in values.dims[:-2]]:
        raise InputError(f"{what} must not vary with {' or '.join(other)}.")
    return conjecture.reindex_like(values)

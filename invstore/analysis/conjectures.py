"""A user's own exponents, in the place of the theory's."""

import math
from numbers import Real

import xarray as xr

from invstore.analysis.curves import curves
from invstore.analysis.names import aside, free, names_in, unmarked
from invstore.analysis.predictions import predictions
from invstore.errors import InputError

type Conjecture = float | xr.DataArray | None


def expected(
    cells: xr.Dataset, cube: xr.Dataset, metric: str, conjecture: Conjecture
) -> xr.Dataset:
    """What the theory predicts for the cube of these cells' curves, or else the user."""
    theory = predictions(cube, metric)
    if conjecture is None:
        return theory
    predicted = _aligned(conjecture, cells, cube)
    return theory.assign(predicted=predicted, log_power=0.0, claim="", source="conjecture")


def _aligned(conjecture: float | xr.DataArray, cells: xr.Dataset, cube: xr.Dataset) -> xr.DataArray:
    """The conjecture for each curve, NaN for the labels that it leaves out."""
    if isinstance(conjecture, Real) and math.isfinite(conjecture):
        return xr.DataArray(float(conjecture))
    if not isinstance(conjecture, xr.DataArray):
        raise InputError(f"predicted must be a number or a DataArray, not {conjecture!r}.")
    for name in conjecture.indexes.keys() & cells.coords.keys() - cells.sizes.keys():
        conjecture = conjecture.reindex({name: [cells[name].item()]}).squeeze(name)
    conjecture = conjecture.reset_coords(drop=True).astype(float).compute()
    if conjecture.dims == cells["n"].dims != ("n",):
        # In a query, the configurations of one curve each have a value.
        name, first = free("conjecture", names_in(cells)), cells.drop_dims("seed", errors="ignore")
        given = first.assign({name: conjecture.reindex_like(cells)}).assign_coords(seed=0)
        rows = curves(given[[name]], name)["value"].squeeze("seed")
        if (rows.max("n_index", skipna=True) > rows.min("n_index", skipna=True)).any():
            raise InputError("predicted must not vary with n.")
        return rows.isel(n_index=0).reset_coords(drop=True)
    values, conjecture = cube["value"], aside(conjecture)
    if other := [unmarked(name) for name in conjecture.dims if name not in values.dims[:-2]]:
        raise InputError(f"predicted must not vary with {' or '.join(other)}.")
    return conjecture.reindex_like(values)

"""The predictions and the computed limits that were stored with a cube, in its `theory`."""

import json
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from invstore.analysis.slopes import log

PREDICTIONS = ("theory", "predicted", "minimax")  # The coordinates; the numbers are the radius's.

_LIMIT = ("limit", "margin", "limit_log_power", "log_margin")  # Stored as one list.
_NONE: dict[str, Any] = {
    "predicted": np.nan,
    "minimax": np.nan,
    "log_power": 0.0,
    "base": "n",
    "claim": "",
    "source": "no theorem covers this variable",
    "coverage": np.nan,
} | dict.fromkeys(_LIMIT, np.nan)


def predictions(cells: xr.Dataset, metric: str) -> xr.Dataset:
    """The fields of each setting's predicted rate for this metric, and of its computed limit."""
    entries = _entries(cells, metric)
    rates = [
        _NONE | own | dict(zip(_LIMIT, own.get("limit", ()), strict=False))
        for own in entries.values.ravel()
    ]

    def field(name: str, kind: type) -> xr.DataArray:
        return entries.copy(
            data=np.array([own[name] for own in rates], kind).reshape(entries.shape)
        )

    theory = {
        name: field(name, object if isinstance(v, str) else float) for name, v in _NONE.items()
    }
    # Then the power of log n is meant as it stands, and is no mere allowance.
    return xr.Dataset(theory | {"is_sharp": theory["claim"].str.startswith("exact")})


def exact(cube: xr.Dataset, metric: str) -> xr.DataArray:
    """The root of the exact risk behind the metric, or NaN at a size where it is not stored."""

    def at(entry: dict[str, Any], n: float) -> float:
        return float(entry.get("exact", {}).get(f"{n:.0f}", np.nan))

    n = cube["n"].reset_coords(drop=True)
    found = xr.apply_ufunc(at, _entries(cube, metric), n, vectorize=True, output_dtypes=[float])
    return xr.DataArray(found)


def withdrawn(theory: xr.Dataset, where: xr.DataArray, reason: str) -> xr.Dataset:
    """With no prediction for these settings."""
    none = _NONE | {"source": reason}
    lost = ("predicted", "log_power", "claim", "source", "limit")
    return theory.assign({name: theory[name].where(~where, none[name]) for name in lost})


def abscissa(n: xr.DataArray, theory: xr.Dataset) -> xr.DataArray:
    """The log of what each setting's rate is a power of: n, or log n."""
    log_n = log(n.reset_coords(drop=True))
    return log_n.where(theory["base"] == "n", log(log_n.where(log_n > 0)))


def _entries(cells: xr.Dataset, metric: str) -> xr.DataArray:
    """For each setting, the dict that is stored for this metric."""

    @cache
    def entry(text: str) -> dict[str, Any]:
        known = json.loads(text or "{}").items()
        return next((fields for names, fields in known if metric in names.split()), {})

    stored = cells.variables.get("theory", xr.Variable((), ""))
    found = np.fromiter(map(entry, stored.values.ravel()), object, stored.size)
    return xr.DataArray(found.reshape(stored.shape), dims=stored.dims)

"""The predictions that were stored with a cube, in its `theory` coordinate."""

import json
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from invstore.analysis.slopes import log

PREDICTIONS = ("theory", "predicted", "minimax")  # The coordinates; the numbers are the radius's.

_NONE: dict[str, Any] = {
    "predicted": np.nan,
    "minimax": np.nan,
    "log_power": 0.0,
    "base": "n",
    "claim": "",
    "source": "no theorem covers this variable",
}


def predictions(cells: xr.Dataset, metric: str) -> xr.Dataset:
    """The fields of each setting's predicted rate for this metric."""

    @cache
    def rate_in(text: str) -> dict[str, Any]:
        known = json.loads(text or "{}").items()
        return next((rate for names, rate in known if metric in names.split()), _NONE)

    stored = cells.variables.get("theory", xr.Variable((), ""))
    rates = list(map(rate_in, stored.values.ravel()))
    fields = {
        name: np.array([rate[name] for rate in rates], float if isinstance(none, float) else object)
        for name, none in _NONE.items()
    }
    return xr.Dataset({name: (stored.dims, v.reshape(stored.shape)) for name, v in fields.items()})


def withdrawn(theory: xr.Dataset, where: xr.DataArray, reason: str) -> xr.Dataset:
    """With no prediction for these settings."""
    none = _NONE | {"source": reason}
    lost = ("predicted", "log_power", "claim", "source")
    return theory.assign({name: theory[name].where(~where, none[name]) for name in lost})


def abscissa(n: xr.DataArray, theory: xr.Dataset) -> xr.DataArray:
    """The log of what each setting's rate is a power of: n, or log n."""
    log_n = log(n.reset_coords(drop=True))
    return log_n.where(theory["base"] == "n", log(log_n.where(log_n > 0)))

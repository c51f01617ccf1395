"""The predictions that were stored with a cube, in its `theory` coordinate."""

import json
from typing import Any

import numpy as np
import xarray as xr

_NONE: dict[str, Any] = {
    "predicted": np.nan,
    "minimax": np.nan,
    "log_power": 0.0,
    "base": "n",
    "claim": "",
    "source": "no theorem covers this variable",
}


def predictions(cube: xr.Dataset, metric: str) -> xr.Dataset:
    """The fields of each setting's predicted rate for this metric."""
    stored = cube.variables.get("theory", xr.Variable((), "{}"))
    rates = [
        next((rate for names, rate in json.loads(text).items() if metric in names.split()), _NONE)
        for text in stored.values.ravel()
    ]
    fields = {
        name: np.array([rate[name] for rate in rates], float if isinstance(none, float) else object)
        for name, none in _NONE.items()
    }
    return xr.Dataset({name: (stored.dims, v.reshape(stored.shape)) for name, v in fields.items()})

"""Measured exponents, judged against predicted ones."""

import math
from numbers import Real

import numpy as np
import xarray as xr

from invstore.analysis.predictions import predictions
from invstore.analysis.slopes import Fit, fit, log
from invstore.analysis.summary import along, described, metrics
from invstore.errors import InputError, suggestion

Conjecture = float | xr.DataArray | None

_DECADES = 3 - 1e-9


def rates(cube: xr.Dataset, metric: str, conjecture: Conjecture, tolerance: float) -> xr.Dataset:
    if metric not in metrics(cube):
        raise InputError(f"there is no metric {metric}. {suggestion(metric, metrics(cube))}")
    if not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
        raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
    if cube.sizes.get("n", 1) < 2:
        raise InputError("a rate needs at least two sample sizes n.")
    cube = along(cube, "seed")
    values = cube[metric].reset_coords(drop=True).sortby("n")
    theory = predictions(cube, metric)
    if conjecture is not None:
        theory = theory.assign(
            predicted=_aligned(conjecture, values), log_power=0.0, claim="", source="conjecture"
        )
    log_n = log(values["n"].astype(float))
    measured = fit(values, xr.where(theory["base"] == "n", log_n, log(log_n.where(log_n > 0))))
    low, high = measured.exponent - measured.margin, measured.exponent + measured.margin
    variables = {
        "exponent": (measured.exponent, f"exponent of {metric}"),
        "exponent_low": (low, "lower end of its 95% interval"),
        "exponent_high": (high, "upper end of its 95% interval"),
        "predicted": (theory["predicted"], "predicted exponent"),
        "minimax": (theory["minimax"], "minimax exponent"),
        "verdict": (_verdict(measured, low, high, theory, tolerance), "verdict on the prediction"),
        "claim": (theory["claim"], "what the prediction claims"),
        "source": (theory["source"], "its source, or the assumption that fails"),
        "log_power": (theory["log_power"], "power of log n that it allows"),
        "base": (theory["base"], "what the exponents are powers of"),
        "first_half": (measured.first_half, "exponent over the smaller sizes"),
        "second_half": (measured.second_half, "exponent over the larger sizes"),
        "count": (measured.cells, "cells used"),
        "local_exponent": (measured.local, "exponent between neighbouring sizes"),
    }
    settings = [name for name in values.dims if name not in ("n", "seed")]
    result = {
        name: described(array.broadcast_like(measured.exponent).transpose(*settings, ...), text)
        for name, (array, text) in variables.items()
    }
    labels = cube.drop_dims(["n", "seed"]).drop_vars(["theory", *result], errors="ignore").coords
    return xr.Dataset(result, attrs=cube.attrs | {"metric": metric}).assign_coords(labels)


def _aligned(conjecture: float | xr.DataArray, values: xr.DataArray) -> xr.DataArray:
    """The conjecture on the cube's labels, NaN for those that it leaves out."""
    if isinstance(conjecture, Real):
        return xr.DataArray(float(conjecture))
    allowed = [str(name) for name in values.dims if name not in ("n", "seed")]
    if not isinstance(conjecture, xr.DataArray) or not set(conjecture.dims) <= set(allowed):
        raise InputError(f"predicted must be a number or a DataArray over {', '.join(allowed)}.")
    return conjecture.reset_coords(drop=True).reindex_like(values).astype(float).compute()


def _verdict(
    measured: Fit, low: xr.DataArray, high: xr.DataArray, theory: xr.Dataset, tolerance: float
) -> xr.DataArray:
    """An exponent is only said to differ once the slope has stopped moving."""
    middle = (measured.smallest + measured.largest) / 2
    floor = theory["predicted"] - tolerance - theory["log_power"] / middle.where(middle > 0)
    ceiling = theory["predicted"] + tolerance
    wide = measured.largest - measured.smallest >= _DECADES * math.log(10)
    steady = abs(measured.first_half - measured.second_half) <= tolerance / 2
    # A power of log n is not reached by n = 10¹⁵, so its absence shows nothing.
    settled = wide & steady & (theory["base"] == "n")
    cases = {
        "no_theory": theory["predicted"].isnull(),
        "agrees": wide & (low >= floor) & (high <= ceiling),
        "faster": settled & (low > ceiling),
        "slower": settled & (high < floor),
    }
    conditions = xr.broadcast(*cases.values())
    verdicts = np.select([c.values for c in conditions], list(cases), "unsettled")
    return conditions[0].copy(data=verdicts.astype(object))

"""Measured exponents, judged against predicted ones."""

import math
from numbers import Real

import numpy as np
import xarray as xr

from invstore.analysis.curves import curves
from invstore.analysis.predictions import abscissa, predictions
from invstore.analysis.slopes import Fit, fit
from invstore.analysis.summary import described, only
from invstore.errors import InputError

Conjecture = float | xr.DataArray | None

_DECADES = 3 - 1e-9


def rates(cells: xr.Dataset, metric: str, conjecture: Conjecture, tolerance: float) -> xr.Dataset:
    if not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
        raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
    cube = sloping(cells, metric)
    values, n = cube[metric].reset_coords(drop=True), cube["n"].reset_coords(drop=True)
    theory = predictions(cube, metric)
    if conjecture is not None:
        theory = theory.assign(
            predicted=_aligned(conjecture, values), log_power=0.0, claim="", source="conjecture"
        )
    measured = fit(values, n, abscissa(n, theory))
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
    result = {
        name: described(array.broadcast_like(low).transpose(*values.dims[:-2], ...), text)
        for name, (array, text) in variables.items()
    }
    labels = cube.drop_dims(["size", "seed"]).drop_vars(["theory", *result], errors="ignore").coords
    middles = (n.isel(size=slice(1, None)) * n.isel(size=slice(-1))).rename(size="step") ** 0.5
    fitted = xr.Dataset(result, attrs=cube.attrs | {"metric": metric})
    fitted = fitted.assign_coords(labels).assign_coords(n_mid=middles)
    return fitted.swap_dims(step="n_mid") if middles.ndim == 1 else fitted


def sloping(cells: xr.Dataset, metric: str) -> xr.Dataset:
    """The curves of this metric, which must be long enough to have a slope."""
    cube = curves(only(cells, metric))
    if cube.sizes["size"] < 2:
        raise InputError("a rate needs at least two sample sizes n.")
    return cube


def _aligned(conjecture: float | xr.DataArray, values: xr.DataArray) -> xr.DataArray:
    """The conjecture on the cube's labels, NaN for those that it leaves out."""
    if isinstance(conjecture, Real):
        return xr.DataArray(float(conjecture))
    allowed = [str(name) for name in values.dims[:-2]]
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

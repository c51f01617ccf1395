"""Measured exponents, judged against predicted ones."""

import math
from numbers import Real

import numpy as np
import xarray as xr

from invstore.analysis.conjectures import Conjecture, expected
from invstore.analysis.curves import curves
from invstore.analysis.gaps import Gaps, gaps
from invstore.analysis.moments import moments
from invstore.analysis.names import restored
from invstore.analysis.predictions import PREDICTIONS, abscissa, withdrawn
from invstore.analysis.slopes import Fit, ends, fit
from invstore.analysis.variables import chosen, described
from invstore.errors import InputError

TOLERANCE = 0.02  # How far an exponent may lie from its prediction, by default.
LOW_ESS = 50  # A chain with fewer effective draws may not have left its start.
_DECADES = 3 - 1e-9


def rates(
    cells: xr.Dataset, metric: str | None, conjecture: Conjecture, tolerance: float
) -> xr.Dataset:
    return restored(judged(cells, metric, conjecture, tolerance)[0])


def judged(
    cells: xr.Dataset, metric: str | None, conjecture: Conjecture, tolerance: float
) -> tuple[xr.Dataset, Gaps]:
    """The rates with the keys still set aside, and what their curves leave out."""
    if not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
        raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
    metric = chosen(cells, metric)
    cube = sloping(cells, metric)
    bare = cube.reset_coords(drop=True)
    values, n = bare["value"], cube["n"].reset_coords(drop=True)
    theory = expected(cells, cube, metric, conjecture)
    means = moments(values).computed()
    measured, left = fit(values, means, n, abscissa(n, theory)), gaps(bare, means).computed()
    if left.lacking.any():
        owner = "prior" if "prior" in cells.coords else "setting"
        theory = withdrawn(theory, left.lacking, f"this {owner} has no {metric}")
    ess = least_ess(bare)
    verdict = _verdict(measured, theory, tolerance, trusted=~((ess < LOW_ESS) | left.unfair))
    variables = {
        "exponent": (measured.exponent, f"exponent of {metric}"),
        "exponent_low": (measured.low, "lower end of its 95% interval"),
        "exponent_high": (measured.high, "upper end of its 95% interval"),
        "predicted": (theory["predicted"], "predicted exponent"),
        "minimax": (theory["minimax"], "minimax exponent"),
        "verdict": (verdict, "verdict on the prediction"),
        **({"ess": (ess, "smallest effective sample size")} if "ess" in bare else {}),
        "claim": (theory["claim"], "what the prediction claims"),
        "source": (theory["source"], "its source, or the assumption that fails"),
        "log_power": (theory["log_power"], "power of log n that it allows"),
        "base": (theory["base"], "what the exponents are powers of"),
        "first_half": (measured.first_half, "exponent over the smaller sizes"),
        "second_half": (measured.second_half, "exponent over the larger sizes"),
        "count": (measured.cells, "cells used"),
        **{name: (count, count.attrs["long_name"]) for name, count in left.counts().items()},
        "local_exponent": (measured.local, "exponent between neighbouring sizes"),
        "local_low": (measured.local - measured.local_margin, "lower end of its 95% interval"),
        "local_high": (measured.local + measured.local_margin, "upper end of its 95% interval"),
    }
    labels = cube.drop_dims(["n_index", "seed"]).drop_vars(PREDICTIONS, errors="ignore").coords
    result = {
        name: described(array.broadcast_like(measured.low).transpose(*values.dims[:-2], ...), text)
        for name, (array, text) in variables.items()
    }
    before, after = ends(n)
    fitted = xr.Dataset(result, attrs=cube.attrs | {"metric": metric})
    fitted = fitted.assign_coords(labels).assign_coords(n_mid=(before * after) ** 0.5)
    return fitted.swap_dims(n_step="n_mid") if n.ndim == 1 else fitted, left


def sloping(cells: xr.Dataset, metric: str) -> xr.Dataset:
    """The curves, which must be long enough to have a slope."""
    cube = curves(cells, metric)
    if cube.sizes["n_index"] < 2:
        raise InputError("a rate needs at least two sample sizes n.")
    return cube


def least_ess(cube: xr.Dataset) -> xr.DataArray:
    """For each curve, over the cells that have the metric. NaN where no chain was used."""
    if "ess" not in cube:
        return xr.DataArray(np.nan)
    used = cube["ess"].where(cube["value"].notnull()).fillna(np.inf)
    least = used.min(["n_index", "seed"]).compute()
    return least.where(least < np.inf)


def _verdict(
    measured: Fit, theory: xr.Dataset, tolerance: float, trusted: xr.DataArray
) -> xr.DataArray:
    """An exponent is only said to differ once the slope has stopped moving."""
    middle = (measured.smallest + measured.largest) / 2
    floor = theory["predicted"] - tolerance - theory["log_power"] / middle.where(middle > 0)
    ceiling = theory["predicted"] + tolerance
    sound = trusted & (measured.largest - measured.smallest >= _DECADES * math.log(10))
    steady = abs(measured.first_half - measured.second_half) <= tolerance / 2
    # A power of log n is not reached by n = 10¹⁵, so its absence shows nothing.
    settled = sound & steady & (theory["base"] == "n")
    cases = {
        "no_theory": theory["predicted"].isnull(),
        "agrees": sound & (measured.low >= floor) & (measured.high <= ceiling),
        "faster": settled & (measured.low > ceiling),
        "slower": settled & (measured.high < floor),
    }
    conditions = xr.broadcast(*cases.values())
    verdicts = np.select([c.values.ravel() for c in conditions], list(cases), "unsettled")
    return conditions[0].copy(data=verdicts.astype(object).reshape(conditions[0].shape))

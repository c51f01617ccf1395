"""Measured exponents, judged against predicted ones."""

import math
from numbers import Real

import numpy as np
import xarray as xr

from invstore.analysis.conjectures import Conjecture, expected
from invstore.analysis.curves import curves
from invstore.analysis.extrapolation import extrapolated
from invstore.analysis.gaps import Gaps, gaps
from invstore.analysis.limits import limits
from invstore.analysis.moments import moments
from invstore.analysis.names import restored
from invstore.analysis.predictions import PREDICTIONS, abscissa, predictions, withdrawn
from invstore.analysis.slopes import ends, fit
from invstore.analysis.variables import chosen, described
from invstore.analysis.verdicts import verdicts
from invstore.errors import InputError

TOLERANCE = 0.02  # The greatest half-width of a limit's interval that can agree, by default.
_FLAT = 0.01
LOW_ESS = 50  # A chain with fewer effective draws may not have left its start.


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
    limit = limits(cells, metric, theory, extrapolated(means, n, theory))
    obstacles = {
        "a value from every seed": left.unfair,
        "results at more sizes": measured.exponent.isnull(),
        "chains that mix": ess < LOW_ESS,
        # A curve that has not begun to fall may yet do so, once the data outweigh the prior.
        "larger n": ~limit["is_computed"]
        & (abs(measured.exponent) < _FLAT)
        & (limit["high"] < theory["predicted"]),
    }
    verdict, needs = verdicts(limit, theory, tolerance, obstacles)
    method = xr.where(limit["is_computed"], "computed", "extrapolated").astype(object)
    method = method.where(limit["value"].notnull(), "")
    coverage = predictions(cube, "covered")["coverage"]
    variables = {
        "exponent": (measured.exponent, f"exponent of {metric}"),
        "exponent_low": (measured.low, "lower end of its 95% interval"),
        "exponent_high": (measured.high, "upper end of its 95% interval"),
        "limit": (limit["value"], "limit of the exponent as n grows"),
        "limit_low": (limit["low"], "lower end of its interval"),
        "limit_high": (limit["high"], "upper end of its interval"),
        "limit_log_power": (limit["log_power"], "its computed power of log n"),
        "predicted": (theory["predicted"], "predicted exponent"),
        "minimax": (theory["minimax"], "minimax exponent"),
        "verdict": (verdict, "verdict on the prediction"),
        "limit_method": (method, "how the limit was found"),
        "needs": (needs, "what would settle the verdict"),
        **({"ess": (ess, "smallest effective sample size")} if "ess" in bare else {}),
        "claim": (theory["claim"], "what the prediction claims"),
        "source": (theory["source"], "its source, or the assumption that fails"),
        "log_power": (theory["log_power"], "its power of log n"),
        "base": (theory["base"], "what the exponents are powers of"),
        "predicted_coverage": (coverage, "predicted limit of the coverage"),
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

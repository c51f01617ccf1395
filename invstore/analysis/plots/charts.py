"""The numbers of each plot, before anything is drawn."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from invstore.analysis import rates as fitting
from invstore.analysis.conjectures import Conjecture, expected
from invstore.analysis.curves import curves, groups
from invstore.analysis.moments import CONFIDENCE, critical, moments
from invstore.analysis.plots.keys import keys
from invstore.analysis.predictions import abscissa
from invstore.analysis.rates import LOW_ESS
from invstore.analysis.variables import chosen, long_name
from invstore.errors import InputError

_SIZE = "sample size n"


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Curves with intervals, each beside its prediction and a reference that all priors share."""

    keys: pd.DataFrame  # A row for each curve.
    points: pd.DataFrame  # By curve: x, y, low, high, predicted, reference, logarithmic, stuck.
    xlabel: str
    ylabel: str
    predicted: str = "predicted"
    reference: str = "minimax"
    log_x: bool = True
    log_y: bool = False  # Then the guides are slopes, whose height means nothing.
    proportion: bool = False


def rates(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = None) -> Chart:
    metric, cube = chosen(cells, metric), curves(cells)
    seeds, mean, se = moments(cube[metric]).computed()
    mean, margin = mean.where((mean > 0) & (mean < np.inf)), critical(seeds) * se
    theory = expected(cells, cube, metric, conjecture)
    x = abscissa(cube["n"], theory).where(mean.notnull())
    # Theory speaks of large n, so each predicted slope goes through the last point.
    last = x.fillna(-np.inf).max("n_index")
    anchor = mean.where(x == last).sum("n_index", min_count=1)
    labels, points = _tabulated(
        cells,
        mean,
        x=cube["n"],
        low=mean - margin,
        high=mean + margin,
        predicted=anchor * math.e ** (theory["predicted"] * (last - x)),
        reference=math.e ** (-theory["minimax"] * x),
        stuck=fitting.least_ess(cube, metric) < LOW_ESS,
    )
    return Chart(
        keys=labels,
        points=points,
        xlabel=_SIZE,
        ylabel=long_name(cube[metric]),
        predicted=f"{_source(conjecture)} slope",
        reference="minimax slope",
        log_y=True,
    )


def slopes(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = None) -> Chart:
    fitted = fitting.rates(cells, metric, conjecture, 0)
    labels, points = _tabulated(
        cells,
        fitted["local_exponent"],
        x=fitted["n_mid"],
        low=fitted["local_low"],
        high=fitted["local_high"],
        **_guides(fitted),
    )
    ylabel = f"local exponent of {fitted.attrs['metric']}"
    return Chart(
        keys=labels, points=points, xlabel=_SIZE, ylabel=ylabel, predicted=_source(conjecture)
    )


def adaptation(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = None) -> Chart:
    fitted = fitting.rates(cells, metric, conjecture, 0)
    if "beta" not in fitted.coords:
        raise InputError("the dataset has no beta to plot against.")
    labels, points = _tabulated(
        cells,
        fitted["exponent"].expand_dims("n_index", -1),
        x=fitted["beta"],
        low=fitted["exponent_low"],
        high=fitted["exponent_high"],
        **_guides(fitted),
    )
    labels = labels.drop(columns="beta")
    curve = groups(labels)
    return Chart(
        keys=labels.take(np.unique(curve, return_index=True)[1]).reset_index(drop=True),
        points=points.set_axis(curve[points.index]).sort_values("x", kind="stable"),
        xlabel="smoothness of the truth β",
        ylabel=f"exponent of {fitted.attrs['metric']}",
        predicted=_source(conjecture),
        log_x=False,
    )


def coverage(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = None) -> Chart:
    if conjecture is not None:
        raise InputError("coverage has no exponent to predict.")
    metric, cube = chosen(cells, metric or "covered"), curves(cells)
    seeds, share, se = moments(cube[metric]).computed()
    # Only zeros and ones have the largest variance that a mean between them allows.
    if (abs(se.fillna(0) ** 2 * (seeds - 1) - share * (1 - share)) > 1e-9).any():
        raise InputError(f"coverage needs a variable that is 0 or 1, and {metric} is not.")
    pull = special.ndtri((1 + CONFIDENCE) / 2) ** 2 / seeds.where(seeds > 0)
    centre = (share + pull / 2) / (1 + pull)
    margin = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    labels, points = _tabulated(
        cells,
        share,
        x=cube["n"],
        low=centre - margin,
        high=centre + margin,
        reference=cube.coords.get("level", xr.DataArray(np.nan)),
        stuck=fitting.least_ess(cube, metric) < LOW_ESS,
    )
    return Chart(
        keys=labels,
        points=points,
        xlabel=_SIZE,
        ylabel="coverage",
        reference="nominal level",
        proportion=True,
    )


KINDS: dict[str, Callable[[xr.Dataset, str | None, Conjecture], Chart]] = {
    chart.__name__: chart for chart in (rates, slopes, adaptation, coverage)
}


def _source(conjecture: Conjecture) -> str:
    return "predicted" if conjecture is None else "conjectured"


def _guides(fitted: xr.Dataset) -> dict[str, xr.DataArray]:
    return {
        "predicted": fitted["predicted"],
        "reference": fitted["minimax"],
        "logarithmic": fitted["base"] != "n",
        "stuck": fitted.get("ess", xr.DataArray(np.nan)) < LOW_ESS,
    }


def _tabulated(
    cells: xr.Dataset, y: xr.DataArray, **columns: xr.DataArray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The keys and the points of curves that run along the last dimension."""
    flat = {
        name: c.broadcast_like(y).transpose(*y.dims).values.ravel() for name, c in columns.items()
    }
    absent = {"predicted": np.nan, "logarithmic": False, "stuck": False}
    points = pd.DataFrame(absent | flat | {"y": y.values.ravel()}, np.arange(y.size) // y.shape[-1])
    first = y.drop_vars(["n", "n_mid"], errors="ignore").isel({y.dims[-1]: 0})
    return keys(first.assign_attrs(cells.attrs)), points[points["x"].notna()]

"""The numbers of each plot, before anything is drawn."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from invstore.analysis import rates as fitting
from invstore.analysis.conjectures import THEORY, Conjecture, expected
from invstore.analysis.curves import curves, groups
from invstore.analysis.gaps import gaps, usable
from invstore.analysis.moments import CONFIDENCE, critical, moments
from invstore.analysis.names import marked, restored
from invstore.analysis.plots.keys import keys
from invstore.analysis.predictions import abscissa, predictions
from invstore.analysis.rates import LOW_ESS
from invstore.analysis.slopes import least, log, total
from invstore.analysis.variables import chosen, long_name
from invstore.errors import InputError

_SIZE = "sample size n"
_EXPONENTS = 0.05  # A little more than the widest interval that agrees.

# What a reader must know of a curve, by its column among the points.
FLAGS = {"logarithmic": "powers of log n", "stuck": "low ess", "partial": "values left out"}
LIMIT = ["limit", "limit_low", "limit_high"]
BARE = dict.fromkeys(["predicted", "reference", *LIMIT], np.nan) | dict.fromkeys(FLAGS, False)


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Curves with intervals, each beside its prediction and a reference that all priors share."""

    keys: pd.DataFrame  # A row for each curve.
    points: pd.DataFrame  # By curve: x, y, low, high, predicted, reference, LIMIT and FLAGS.
    xlabel: str
    ylabel: str
    predicted: str = "predicted"
    reference: str = "minimax"
    log_x: bool = True
    log_y: bool = False  # Then the guides are slopes, whose height means nothing.
    proportion: bool = False
    is_apt: bool = True  # Whether it may be chosen for a user who names no kind.
    least_height: float = 0  # Smaller differences are not blown up to fill a panel.
    categories: tuple[str, ...] = ()  # If x is no number, the labels of its places 0, 1, …


def rates(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = THEORY) -> Chart:
    metric = chosen(cells, metric)
    cube = curves(cells, metric)
    found = moments(cube["value"]).computed()
    mean, margin = usable(found.mean), critical(found.seeds) * found.se
    left = gaps(cube, found).computed()
    theory = expected(cells, cube, metric, conjecture)
    x = abscissa(cube["n"], theory).where(mean.notnull())
    is_whole = cube.sizes["n_index"] > 1 and not left.unusable.any()
    # Theory speaks of large n, so each predicted slope goes through the last point.
    log_n = log(cube["n"].reset_coords(drop=True))
    logs = (theory["log_power"] * log(log_n.clip(min=1))).where(theory["is_sharp"], 0)
    shape = math.e ** (logs - theory["predicted"] * x)
    anchor = total((mean / shape).where(x == -least(-x)))
    labels, points = _tabulated(
        cells,
        mean,
        x=cube["n"],
        low=mean - margin,
        high=mean + margin,
        predicted=anchor * shape,
        reference=math.e ** (-theory["minimax"] * x),
        stuck=fitting.least_ess(cube) < LOW_ESS,
        partial=left.unfair,
    )
    return Chart(
        keys=labels,
        points=points,
        xlabel=_SIZE,
        ylabel=long_name(cube["value"]),
        predicted=f"{_source(conjecture)} slope",
        reference="minimax slope",
        log_y=True,
        is_apt=bool(theory["predicted"].notnull().any()) or is_whole,
    )


def slopes(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = THEORY) -> Chart:
    fitted, left = fitting.judged(cells, metric, conjecture, 0)
    along = fitted["local_exponent"].dims[-1]
    is_last = fitted["n_mid"] == fitted["n_mid"].fillna(0).max([along])
    labels, points = _tabulated(
        cells,
        fitted["local_exponent"],
        x=fitted["n_mid"],
        low=fitted["local_low"],
        high=fitted["local_high"],
        **{name: fitted[name].where(is_last) for name in LIMIT},
        partial=left.unfair,
        **_guides(fitted),
    )
    ylabel = f"local exponent of {fitted.attrs['metric']}"
    return Chart(
        keys=labels,
        points=points,
        xlabel=_SIZE,
        ylabel=ylabel,
        predicted=_source(conjecture),
        least_height=_EXPONENTS,
    )


def adaptation(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = THEORY) -> Chart:
    fitted, left = fitting.judged(cells, metric, conjecture, 0)
    beta = _number(fitted, "beta")
    if beta.isnull().all():
        raise InputError(
            "the dataset has no beta to plot against, or none that is a finite number."
        )
    labels, points = _tabulated(
        cells,
        fitted["exponent"].expand_dims("n_index", -1),
        x=beta,
        low=fitted["exponent_low"],
        high=fitted["exponent_high"],
        **{name: fitted[name] for name in LIMIT},
        partial=left.unfair,
        **_guides(fitted),
    )
    labels, points = joined(labels.drop(columns="beta"), points)
    return Chart(
        keys=labels,
        points=points,
        xlabel="smoothness of the truth β",
        ylabel=f"exponent of {fitted.attrs['metric']}",
        predicted=_source(conjecture),
        log_x=False,
        least_height=_EXPONENTS,
    )


def coverage(cells: xr.Dataset, metric: str | None, conjecture: Conjecture = THEORY) -> Chart:
    if conjecture:
        raise InputError("coverage has no exponent to predict.")
    metric = chosen(cells, metric or "covered")
    cube = curves(cells, metric)
    seeds, share, se = found = moments(cube["value"]).computed()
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
        predicted=predictions(cube, metric)["coverage"],
        reference=_number(cube, "level"),
        stuck=fitting.least_ess(cube) < LOW_ESS,
        partial=gaps(cube, found).sifted.compute(),
    )
    return Chart(
        keys=labels,
        points=points,
        xlabel=_SIZE,
        ylabel="coverage",
        predicted="predicted limit",
        reference="nominal level",
        proportion=True,
    )


def joined(labels: pd.DataFrame, points: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Curves that have the same labels become one."""
    curve = groups(labels)
    return (
        labels.take(np.unique(curve, return_index=True)[1]).reset_index(drop=True),
        points.set_axis(curve[points.index]).sort_values("x", kind="stable"),
    )


def _number(cube: xr.Dataset, key: str) -> xr.DataArray:
    """The key's values, or NaN where it has none that is a finite number."""
    values = cube.coords.get(marked(key))
    if values is None or values.dtype.kind not in "iuf":
        return xr.DataArray(np.nan)
    return xr.DataArray(values.where(abs(values) < np.inf))


def _source(conjecture: Conjecture) -> str:
    return "conjectured" if conjecture else "predicted"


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
    points = pd.DataFrame(BARE | flat | {"y": y.values.ravel()}, np.arange(y.size) // y.shape[-1])
    first = y.drop_vars(["n", "n_mid"], errors="ignore").isel({y.dims[-1]: 0})
    return keys(restored(first.rename(None)).assign_attrs(cells.attrs)), points[points["x"].notna()]

"""The chart that any study has: a variable's mean against one key."""

import numpy as np
import pandas as pd
import xarray as xr

from invstore.analysis.moments import critical, moments
from invstore.analysis.names import aside, restored
from invstore.analysis.plots.charts import BARE, Chart, joined
from invstore.analysis.plots.keys import keys, main_key, spelled
from invstore.analysis.variables import along, array_dimensions, chosen, done, long_name
from invstore.errors import InputError, suggestion

_WIDE = 30  # Positive numbers that span this factor get a logarithmic axis, unless evenly spaced.


def means(cells: xr.Dataset, metric: str | None, x: str | None, hue: str | None) -> Chart:
    metric, cells = chosen(cells, metric), along(cells, "seed")
    # A query's configurations are told apart by their parameters, and not by their numbers.
    cells = cells.drop_vars({"configuration"} & set(cells.coords))
    seeds, mean, se = moments(aside(cells[metric])).computed()
    finished = aside(done(cells)).sum("seed").broadcast_like(mean).transpose(*mean.dims)
    labels = keys(restored(mean.rename(None)).assign_attrs(cells.attrs))
    inner = [str(name) for name in array_dimensions(cells) if name in labels]
    x = x or next(reversed(inner), None) or _abscissa(labels, hue)
    if x is not None and x not in labels:
        raise InputError(f"the means do not differ in {x}. {suggestion(x, map(str, labels))}")
    count, y = seeds.values.ravel(), mean.values.ravel()
    margin = critical(count) * se.values.ravel()
    places, categories = _places(labels[x] if x else pd.Series("", labels.index))
    points = pd.DataFrame(
        BARE
        | {"x": places, "y": np.where(np.isfinite(y), y, np.nan), "low": y - margin}
        | {"high": y + margin}
    )
    lost = (count > 0) & ((count < finished.values.ravel()) | ~np.isfinite(y))
    labels, points = joined(labels.drop(columns=x or []), points.assign(partial=lost))
    return Chart(
        keys=labels,
        points=points.assign(partial=points["partial"].groupby(level=0).transform("any")),
        xlabel=x or "",
        ylabel=f"mean {long_name(cells[metric])}",
        log_x=not categories and _is_geometric(np.unique(places)),
        categories=categories,
    )


def _abscissa(labels: pd.DataFrame, hue: str | None) -> str | None:
    """Of the keys that vary: n, or the last number, or the last. The hue only if it is alone."""
    varying = [str(name) for name in labels if labels[name].nunique(False) > 1]
    free = [name for name in varying if name != (hue or main_key(labels))]
    numbers = [name for name in free if labels[name].dtype.kind in "iuf"]
    alone = [] if hue else varying
    return next(reversed([*alone, *free, *numbers, *({"n"} & set(free))]), None)


def _places(labels: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Finite numbers stand for themselves. Anything else is a row of categories."""
    is_number = labels.dtype.kind in "iuf"
    if is_number and np.isfinite(labels).all():
        return labels.to_numpy(float), ()
    places, names = pd.factorize(labels, sort=is_number, use_na_sentinel=False)
    return places.astype(float), tuple(map(spelled, names))


def _is_geometric(x: np.ndarray) -> bool:
    return bool(x[0] > 0 and x[-1] >= _WIDE * x[0] and np.diff(x).max() > 2 * np.diff(x).min())

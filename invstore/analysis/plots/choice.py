"""A chart by the name of its kind, or the one that suits a study."""

from contextlib import suppress

import xarray as xr

from invstore.analysis.conjectures import THEORY, Conjecture
from invstore.analysis.plots import charts
from invstore.analysis.plots.charts import Chart
from invstore.analysis.plots.means import means
from invstore.analysis.variables import chosen, scalars
from invstore.errors import InputError

_OF_N = {c.__name__: c for c in (charts.rates, charts.slopes, charts.adaptation, charts.coverage)}


def chart(
    cells: xr.Dataset,
    kind: str | None,
    metric: str | None,
    conjecture: Conjecture = THEORY,
    x: str | None = None,
    hue: str | None = None,
) -> tuple[str, Chart]:
    """With its kind. By default rates, if theory has any or a log–log plot loses no mean."""
    if kind is None and conjecture:
        kind = "rates"
    if kind is None and x is None and chosen(cells, metric) in scalars(cells):
        with suppress(InputError):  # The study has no sample sizes.
            if (rates := charts.rates(cells, metric)).is_apt:
                return "rates", rates
    if kind is None or kind == "means":
        if conjecture:
            raise InputError("means have no exponent to predict.")
        return "means", means(cells, metric, x, hue)
    if x is not None:
        raise InputError(f"only means can be plotted against {x}, and {kind} cannot.")
    return kind, _OF_N[kind](cells, metric, conjecture)

"""`Dataset.invstore.plot`."""

from typing import Any

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from invstore.analysis.conjectures import Conjecture, Given
from invstore.analysis.plots import charts
from invstore.analysis.plots.figures import AxesLike, fill, overlay
from invstore.analysis.plots.means import means
from invstore.analysis.plots.panels import arrange


class Plots:
    """Each plot has a curve for each label of `hue`, and a panel for each of the other settings.

    By default `hue` is `prior`, or without one the first key whose labels are text.

    It returns a new `Figure`. Given `ax`, it draws there and returns that: one `Axes` takes all
    curves, and a list takes a panel each. Error bars are 95% intervals over seeds.
    """

    def __init__(self, cells: xr.Dataset) -> None:
        self._cells = cells

    def means(
        self,
        metric: str | None = None,
        *,
        x: str | None = None,
        hue: str | None = None,
        ax: AxesLike | None = None,
    ) -> Any:
        """The metric's mean against the key `x`, or along its own dimension if it is an array."""
        return _shown(means(self._cells, metric, x, hue), hue, ax)

    def rates(
        self,
        metric: str | None = None,
        *,
        predicted: Given = None,
        log_power: Given = None,
        hue: str | None = None,
        ax: AxesLike | None = None,
    ) -> Any:
        """The metric's mean against n, log–log, with the predicted and minimax slopes."""
        return _shown(charts.rates(self._cells, metric, Conjecture(predicted, log_power)), hue, ax)

    def slopes(
        self,
        metric: str | None = None,
        *,
        predicted: Given = None,
        log_power: Given = None,
        hue: str | None = None,
        ax: AxesLike | None = None,
    ) -> Any:
        """The exponent between neighbouring sizes against n, and its limit."""
        return _shown(charts.slopes(self._cells, metric, Conjecture(predicted, log_power)), hue, ax)

    def adaptation(
        self,
        metric: str | None = None,
        *,
        predicted: Given = None,
        log_power: Given = None,
        hue: str | None = None,
        ax: AxesLike | None = None,
    ) -> Any:
        """The exponent and its limit against the truth's smoothness β, beside the minimax one."""
        return _shown(
            charts.adaptation(self._cells, metric, Conjecture(predicted, log_power)), hue, ax
        )

    def coverage(
        self, metric: str = "covered", *, hue: str | None = None, ax: AxesLike | None = None
    ) -> Any:
        """How often the credible ball holds the truth, with Wilson intervals and its level."""
        return _shown(charts.coverage(self._cells, metric), hue, ax)


class ShownOnce(Figure):
    def _repr_mimebundle_(self, **options: object) -> None:
        """A notebook shows a cell's value and then each open figure, which would be this twice."""
        if "inline" in matplotlib.get_backend():
            from matplotlib import pyplot

            pyplot.close(self)


def _shown(chart: charts.Chart, hue: str | None, ax: AxesLike | None) -> Any:
    if ax is not None:
        overlay(chart, hue, ax)
        return ax
    from matplotlib import pyplot  # Only here: the command line and reports need no backend.

    sheet = arrange(chart, hue).whole()
    return fill(pyplot.figure(FigureClass=ShownOnce), sheet)

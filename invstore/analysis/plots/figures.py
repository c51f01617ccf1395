"""Panels and their legend, on a figure as wide as a journal's page or on a user's own axes."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from invstore.analysis.plots.charts import Chart
from invstore.analysis.plots.drawing import PLAIN, draw, legend, wrapped
from invstore.analysis.plots.panels import Sheet, arrange
from invstore.analysis.writing import written
from invstore.errors import InputError

type AxesLike = Axes | Sequence[Axes] | np.ndarray

FORMATS = ("png", "svg", "pdf")

# In inches, for text of 10 points.
_SIZES = {1: (4.6, 3.2), 2: (6.4, 2.6), 3: (7.2, 2.3), 4: (9.0, 2.2)}  # By the number of columns.
_TILE = (3.7, 2.8)
_LETTER, _LINE = 0.07, 0.145
_CROWD = 6  # More curves than this get larger panels.


def fill(figure: Figure, sheet: Sheet) -> Figure:
    """Sizes an empty figure, and draws the panels with one legend under them."""
    count = len(sheet.titles)
    columns, width, height = _grid(sheet)
    rows = math.ceil(count / columns)
    letters = int((width / columns - 0.6) / _LETTER)
    figure.set_layout_engine("constrained")
    for place, (title, points) in enumerate(sheet.panels):
        ax = figure.add_subplot(rows, columns, place + 1)
        draw(ax, sheet, title, points, letters)
        ax.yaxis.label.set_visible(place % columns == 0)
        ax.xaxis.label.set_visible(place + columns >= count)
    lines = max(ax.get_title().count("\n") for ax in figure.axes)
    height = rows * (height + lines * _LINE) + _key(figure, sheet, width)
    figure.set_size_inches(width * _scale(), height * _scale())
    return figure


def overlay(chart: Chart, hue: str | None, ax: AxesLike) -> None:
    """On one `Axes`, or on one for each panel. The first gets the legend, above its curves."""
    axes = np.ravel(np.asarray(ax, object)).tolist()
    if not axes or not all(isinstance(one, Axes) for one in axes):
        raise InputError(f"ax must be a Matplotlib Axes or a list of them, not {ax!r}.")
    sheet = arrange(chart, hue, together=len(axes) == 1).whole()
    if len(axes) < len(sheet.titles):
        raise InputError(f"{len(sheet.titles)} panels need as many axes or one, not {len(axes)}.")
    width = axes[0].bbox.width / axes[0].figure.dpi / _scale()
    for one, (title, points) in zip(axes, sheet.panels, strict=False):
        draw(one, sheet, title, points, max(int(width / _LETTER), 20))
    _make_room(axes[0], _legend(axes[0], sheet, width, loc="upper center", fontsize="x-small"))


def save(chart: Chart, hue: str | None, path: Path) -> None:
    write(lambda: fill(Figure(), arrange(chart, hue).whole()), path)


def write(draw: Callable[[], Figure], path: str | os.PathLike[str]) -> None:
    """In the format that the path's suffix names. Nothing is drawn if it names none."""
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in FORMATS:
        raise InputError(f"{path} must end in one of .{', .'.join(FORMATS)}.")
    figure = draw()
    # Publishers refuse the Type 3 fonts that a PDF would otherwise get.
    with written(path) as draft, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(draft, format=form, dpi=300)


def tiles(sheet: Sheet) -> Iterator[Figure]:
    """Each panel as a figure that a phone can show, and then the legend."""
    width, height = _TILE
    for title, points in sheet.panels:
        figure = Figure()
        ax = figure.add_subplot()
        draw(ax, sheet, title, points, int((width - 0.8) / _LETTER))
        # Fixed margins: a layout engine would draw everything twice.
        top = 0.3 + ax.get_title().count("\n") * _LINE
        figure.set_size_inches(width, height + top)
        figure.subplots_adjust(0.8 / width, 0.48 / (height + top), 0.96, height / (height + top))
        yield figure
    figure = Figure(layout="constrained")
    figure.set_size_inches(width, _key(figure, sheet, width) + 0.05)
    yield figure


def _legend(owner: Figure | Axes, sheet: Sheet, width: float, **style: Any) -> Legend:
    """With as many columns as fit into this width."""
    samples, labels = zip(*legend(sheet), strict=True)
    texts = [wrapped(label, max(int((width - 0.8) / _LETTER), 20)) for label in labels]

    def make(columns: int) -> Legend:
        # The texts come afterwards, since a legend hides those that start with an underscore.
        blanks = ["-"] * len(texts)
        made = owner.legend(samples, blanks, ncols=columns, frameon=False, columnspacing=1, **style)
        for text, content in zip(made.get_texts(), texts, strict=True):
            text.set(**PLAIN | {"text": content, "fontsize": style["fontsize"]})
        return made

    single = make(1)
    column = single.get_window_extent().width / owner.figure.dpi / _scale() + 0.05
    single.remove()
    rows = math.ceil(len(texts) / max(int(width / column), 1))
    return make(math.ceil(len(texts) / rows))


def _make_room(ax: Axes, made: Legend) -> None:
    """Raises the top of the axes, so that the curves stay below the legend."""
    share = min(made.get_window_extent().height / ax.bbox.height + 0.03, 0.7)
    to_data = ax.transAxes + ax.transData.inverted()
    ax.set_ylim(top=to_data.transform((0, 1 / (1 - share)))[1])


def _grid(sheet: Sheet) -> tuple[int, float, float]:
    """The number of columns, the figure's width and a panel's height."""
    count = len(sheet.titles)
    columns = sheet.row if 1 < sheet.row <= 4 and count > 4 else 2 if count == 4 else min(count, 3)
    if len(sheet.entries) <= _CROWD:
        return columns, *_SIZES[columns]
    if sheet.chart.proportion and count <= 3:  # Its curves stand side by side, and need width.
        return 1, *_SIZES[3]
    width, height = _SIZES[columns]
    return columns, max(width, _SIZES[3][0]), 1.5 * height


def _key(figure: Figure, sheet: Sheet, width: float) -> float:
    """Puts the legend at the foot of a figure of this width, and returns its height in inches."""
    made = _legend(figure, sheet, width, loc="outside lower center", fontsize="small")
    return float(made.get_window_extent().height / figure.dpi / _scale() + 0.1)


def _scale() -> float:
    return float(matplotlib.rcParams["font.size"] / 10)

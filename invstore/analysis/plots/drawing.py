"""One panel on one `Axes`."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from invstore.analysis.moments import CONFIDENCE
from invstore.analysis.plots.charts import LIMIT, Chart
from invstore.analysis.plots.panels import Sheet

type Floats = NDArray[np.float64]

# A user's text is neither mathtext nor TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": "small"}

# Colour-blind-safe: six of Okabe and Ito's, then Tol's. Markers tell curves apart in grey too.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#882255", "#332288", "#999933", "#888888", "#117733", "#AA4499"),
)
_MARKERS = "os^DvPX<>*hp"
_PREDICTED: dict[str, Any] = {"linestyle": (0, (4, 2)), "linewidth": 1.0}
_REFERENCE: dict[str, Any] = {"linestyle": (0, (1, 1.5)), "linewidth": 1.4, "color": "black"}
_LIMIT: dict[str, Any] = {"linestyle": "", "marker": "*", "ms": 7, "mew": 0}
_ROUND = (1, 2, 5, 10)
_TICKS = 16  # Of more categories than this, only some are named.
_MARKED = 40  # More points than this are a line in a band.


def draw(ax: Axes, sheet: Sheet, title: str, points: pd.DataFrame, letters: int) -> None:
    """A line of text has room for so many letters."""
    chart, shown = sheet.chart, points[points["y"].notna()]
    ax.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    ax.set_autoscaley_on(True)
    _horizontal(ax, sheet, letters)
    for place, entry in enumerate(sheet.entries):
        curve = points[points["entry"] == entry]
        if curve["y"].notna().any():
            _curve(ax, sheet, entry, curve, _shifted(sheet, place, curve["x"].to_numpy(float)))
            _limits(ax, entry, curve.dropna(subset="limit"), place / len(sheet.entries))
    for line, height in _references(points[points["family"].isin(shown["family"])]).items():
        x, y = np.reshape(line, (-1, 2)).T
        y = y * height / _gap(shown["y"]) if chart.log_y else y
        _guide(ax, x, y, label=chart.reference, **_REFERENCE)
    _frame(ax, chart, shown)
    ax.set_title(wrapped(title, letters), **PLAIN)
    ax.set_xlabel(chart.xlabel, **PLAIN)
    ax.set_ylabel(wrapped(chart.ylabel, letters), **PLAIN)


def legend(sheet: Sheet) -> list[tuple[Line2D, str]]:
    """A sample of each curve, and of the guides that occur."""
    chart, shown = sheet.chart, sheet.points[sheet.points["y"].notna()]
    samples: list[tuple[dict[str, Any], str]] = [
        (_style(entry) | {"linewidth": 0.8}, text) for entry, text in sheet.entries.items()
    ]
    if shown["predicted"].notna().any():
        samples.append((_PREDICTED | {"color": "0.35"}, chart.predicted))
    if shown["reference"].notna().any():
        samples.append((_REFERENCE, chart.reference))
    if shown["limit"].notna().any():
        samples.append((_LIMIT | {"color": "0.35"}, "limit as n grows"))
    if shown["low"].notna().any():
        bar = {"linestyle": "", "marker": "|", "markersize": 9, "color": "0.35"}
        samples.append((bar, f"{CONFIDENCE:.0%} interval"))
    return [(Line2D([], [], **style), text) for style, text in samples]


def wrapped(text: str, letters: int) -> str:
    """No line breaks inside a term such as `β = 2`."""
    lines = text.replace(" = ", "\0=\0").split("\n")
    filled = (textwrap.fill(line, letters, max_lines=4, placeholder="…") for line in lines)
    return "\n".join(filled).replace("\0", " ")


def _style(entry: int) -> dict[str, Any]:
    colour, marker = (
        COLOURS[entry % len(COLOURS)],
        _MARKERS[(entry + entry // len(COLOURS)) % len(_MARKERS)],
    )
    # Every other marker is hollow, so that two curves that coincide are both seen.
    face, size = ("none", 5) if entry % 2 else (colour, 3.7)
    return {"color": colour, "marker": marker, "mfc": face, "mec": colour, "ms": size, "mew": 0.8}


def _curve(ax: Axes, sheet: Sheet, entry: int, curve: pd.DataFrame, at: Floats) -> None:
    x, y, low, high, predicted = curve[["x", "y", "low", "high", "predicted"]].to_numpy(float).T
    style, known = _style(entry), ~np.isnan(y)
    colour = style["color"]
    _guide(ax, x[~np.isnan(predicted)], predicted[~np.isnan(predicted)], color=colour, **_PREDICTED)
    x, y, low, high = at[known], y[known], low[known], high[known]
    if x.size > _MARKED and not sheet.chart.categories:
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    else:
        ax.vlines(x, low, high, color=colour, linewidth=0.8)
    style |= {"color": (colour, 0.45), "linewidth": 0 if sheet.chart.categories else 0.8}
    every = 1 if x.size <= _MARKED or sheet.chart.categories else x.size // 10
    ax.plot(x, y, markevery=every, label=sheet.entries[entry], zorder=3, **style)


def _limits(ax: Axes, entry: int, points: pd.DataFrame, place: float) -> None:
    """Each a little to the right of its point. A wide interval may run out of the panel."""
    if points.empty:
        return
    x, y, low, high = points[["x", *LIMIT]].to_numpy(float).T
    beside = offset_copy(ax.transData, ax.get_figure(True), 5 + 7 * place, units="points")
    style = {"color": _style(entry)["color"], "transform": beside}
    ax.add_artist(Line2D(x, y, zorder=4, clip_on=False, **style, **_LIMIT))
    bars = np.array([[x, low], [x, high]]).transpose(2, 0, 1)
    ax.add_collection(LineCollection(list(bars), alpha=0.3, lw=3, **style), autolim=False)
    ax.update_datalim(np.column_stack([x, y]))
    ax.autoscale_view(scalex=False)


def _references(points: pd.DataFrame) -> dict[tuple[tuple[float, float], ...], float]:
    """Each distinct line's points, and the factor that makes it touch its curves from below."""
    lines: dict[Any, float] = {}
    for _, family in points.groupby("family"):
        line = tuple(family.groupby("x")["reference"].first().dropna().items())
        lines[line] = min(lines.get(line, np.inf), (family["y"] / family["reference"]).min())
    return lines


def _guide(ax: Axes, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
    if x.size > 1:
        ax.plot(x, y, **style)
    elif x.size and ax.get_yscale() == "linear":
        ax.plot(x * [0.9, 1.1], y.repeat(2), **style)


def _shifted(sheet: Sheet, place: int, x: Floats) -> Floats:
    """Curves stand side by side in a category, and proportions too, which often coincide."""
    gaps = len(sheet.entries) - 1
    if not (gaps and (sheet.chart.proportion or sheet.chart.categories)):
        return x
    offset = min(gaps / 3, 1) * (place / gaps - 0.5)
    if sheet.chart.categories:
        return x + 0.5 * offset
    steps = np.diff(np.log(np.unique(sheet.points["x"])))
    room = min(0.7 * steps.min(), 0.1 * steps.sum()) if steps.size else 0.5
    return x * float(np.exp(room * offset))


def _gap(y: pd.Series[float]) -> float:
    """The factor by which a reference slope stays below the curves."""
    return float(max((y.max() / y.min()) ** 0.1, 1.02))


def _horizontal(ax: Axes, sheet: Sheet, letters: int) -> None:
    """The same in every panel, and wide enough for the sizes that are still pending."""
    earlier = ax.dataLim.intervalx if ax.has_data() else []
    chart, x = sheet.chart, np.concatenate([sheet.points["x"], earlier])
    if names := chart.categories:
        crowded = len(names) * max(map(len, names)) > letters
        slant: dict[str, Any] = (
            {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        )
        places = range(0, len(names), math.ceil(len(names) / _TICKS))
        ax.set_xticks(places, [wrapped(names[i], 24) for i in places], **PLAIN, **slant)
        ax.set_xlim(-0.5, len(names) - 0.5)
        return
    x = x[np.isfinite(x) & ((x > 0) | (not chart.log_x))]
    low, high = np.log([x.min(), x.max()]) if chart.log_x else (x.min(), x.max())
    pad = 0.07 * (high - low) or (0.5 if chart.log_x else 0.5 * abs(high) or 1)
    limits = np.array([low - pad, high + pad])
    ax.set_xlim(*(np.exp(limits) if chart.log_x else limits))
    if chart.log_x:
        _log_ticks(ax.xaxis, 5, decimal=(1e-3, 1e4))
    else:
        is_whole = bool((x % 1 == 0).all())
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=_ROUND, integer=is_whole))


def _frame(ax: Axes, chart: Chart, shown: pd.DataFrame) -> None:
    if chart.proportion:
        ax.set(yticks=np.linspace(0, 1, 6), ylim=(-0.04, 1.04))
    elif shown.empty:
        ax.set_yscale("linear")
        ax.set_yticks([])
    elif chart.log_y:
        _log_ticks(ax.yaxis, 7, decimal=(1e-4, 1e4))
    else:
        bottom, top = ax.get_ylim()
        spare = max(chart.least_height - (top - bottom), 0) / 2
        ax.set_ylim(bottom - spare, top + spare)
    if shown.empty:
        ax.text(0.5, 0.5, "no results", transform=ax.transAxes, ha="center", color="0.4", **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize="small")
    ax.grid(color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)


def _log_ticks(axis: Axis, most: int, decimal: tuple[float, float]) -> None:
    """Powers of ten, and round numbers between them where the range is short."""
    low, high = axis.get_view_interval()
    axis.set_minor_locator(ticker.NullLocator())
    if high / low > 200:
        axis.set_major_locator(ticker.LogLocator(numticks=most + 1))
    elif high / low > 8:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if most > 5 else (1, 3)))
    else:
        axis.set_major_locator(ticker.MaxNLocator(most - 2, steps=_ROUND))

    def spell(value: float, _: object) -> str:
        first, last = axis.get_view_interval()
        return f"{value:.6g}" if decimal[0] <= first and last <= decimal[1] else _power(value)

    axis.set_major_formatter(spell)


def _power(value: float) -> str:
    digits, power = f"{value:.5e}".split("e")
    factor = "" if float(digits) == 1 else rf"{float(digits):g}{{\times}}"
    return rf"$\mathdefault{{{factor}10^{{{int(power)}}}}}$"

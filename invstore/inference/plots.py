"""A posterior as a picture: curves in one dimension, and images in two."""

import math
import os
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from invstore.analysis.plots import ShownOnce
from invstore.analysis.plots.drawing import COLOURS, PLAIN, wrapped
from invstore.analysis.plots.figures import write
from invstore.engine.arrays import Floats
from invstore.engine.functions import RandomFunction, View
from invstore.errors import InputError
from invstore.inference import bands
from invstore.inference.scene import Observations, Scene
from invstore.inference.units import Axis, Chart

type Panel = Callable[[Axes], None]

_POSTERIOR, _TRUTH = COLOURS[:2]
_SIDE = 61  # Pixels of an image.
_BUSY = 600  # A curve that needs more points than this gets the full width and a thin line.
_MOST_MARKS = 20_000


def panels(function: RandomFunction, scene: Scene, draws: int) -> list[Panel]:
    if not isinstance(draws, Integral) or not 0 <= draws <= 1000:
        raise InputError(f"draws must be a whole number from 0 to 1,000, not {draws!r}.")
    if len(scene.function.axes) > 2:
        raise InputError("only a function of one or two variables can be plotted.")
    if len(scene.function.axes) == 2:
        return _images(function, scene, draws)
    views = [False] if scene.direct else [False, True]
    return [partial(_curves, function, scene, draws, image) for image in views]


def shown(drawn: list[Panel], scene: Scene, ax: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot  # Only here: the command line needs no backend.

        return _fill(pyplot.figure(FigureClass=ShownOnce), drawn, scene)
    axes = np.ravel(np.asarray(ax, object)).tolist()
    if not axes or not all(isinstance(one, Axes) for one in axes):
        raise InputError(f"ax must be a Matplotlib Axes or a list of them, not {ax!r}.")
    for one, panel in zip(axes, drawn, strict=False):
        panel(one)
    if len(scene.function.axes) == 1:
        axes[0].legend(frameon=False, fontsize="small")
    return ax


def save(drawn: Callable[[], list[Panel]], scene: Scene, path: str | os.PathLike[str]) -> None:
    write(lambda: _fill(Figure(), drawn(), scene), path)


def _fill(figure: Figure, drawn: list[Panel], scene: Scene) -> Figure:
    flat = len(scene.function.axes) == 1
    columns = len(drawn) if flat or len(drawn) <= 3 else math.ceil(len(drawn) / 2)
    width = (5.6, 7.2, 9.0)[columns - 1]
    if scene.points > _BUSY:
        columns, width = 1, 7.2
    rows = math.ceil(len(drawn) / columns)
    size = np.array([width, 1.2 + 2.3 * rows if flat else 0.3 + rows * 0.8 * width / columns])
    figure.set_size_inches(size * matplotlib.rcParams["font.size"] / 10)
    figure.set_layout_engine("constrained")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(drawn))]
    for ax, panel in zip(axes, drawn, strict=True):
        panel(ax)
    figure.suptitle(wrapped(scene.title, int(width * 14)), **PLAIN)
    if flat:
        samples, texts = axes[-1].get_legend_handles_labels()
        options: dict[str, Any] = {"frameon": False, "fontsize": "small", "columnspacing": 1.2}
        figure.legend(
            samples, texts, loc="outside lower center", ncols=5, handlelength=1.5, **options
        )
    return figure


def _curves(function: RandomFunction, scene: Scene, draws: int, image: bool, ax: Axes) -> None:
    chart = scene.chart(image)
    view = View(chart.grid(max(scene.points, 401)), image)
    [x], (name, factor, shift) = _placed(chart, view.x), chart.quantity
    mean, _, lower, upper = shift + factor * bands.summarise(function, view, scene.level)
    weight = 0.5 if scene.points > _BUSY else 1
    ax.plot(x, mean, color=_POSTERIOR, linewidth=1.3 * weight, label="mean", zorder=4)
    band = f"{100 * scene.level:.6g}% band"
    if is_random := (lower < upper).any():  # An estimator has neither a band nor draws.
        ax.fill_between(x, lower, upper, color=_POSTERIOR, alpha=0.2, lw=0, label=band, zorder=2)
    if draws and is_random:
        paths = shift + factor * function.draws(view, draws, np.random.default_rng(0))
        lines = ax.plot(x, paths.T, color=_POSTERIOR, alpha=0.5, linewidth=0.4 * weight, zorder=3)
        lines[0].set_label("draws")
    if scene.truth:
        dashes = (0, (4, 1.5))
        ax.plot(x, scene.truth(view), color=_TRUTH, lw=1.1, ls=dashes, label="truth", zorder=5)
    if image or scene.direct:
        _data(ax, chart, scene.observations())
    ax.set_xmargin(0.01)
    ax.grid(color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    _label(ax, chart, name)


def _data(ax: Axes, chart: Chart, data: Observations) -> None:
    if data.y is None:
        assert data.counts is not None
        # A power of two, so that no bin cuts a cell of simulated counts.
        bins = 2 ** min(round(math.log2(data.counts.sum()) / 2.5 + 1), 7)
        density, edges = np.histogram(data.x, bins, (0, 1), density=True, weights=data.counts)
        heights, [x] = chart.quantity.factor * np.append(density, 0), _placed(chart, edges)
        ax.fill_between(x, heights, step="post", color="0.85", lw=0, label=data.label, zorder=1)
        return
    kept, style = _marks(len(data.x))
    ax.scatter(_placed(chart, data.x[kept])[0], data.y[kept], c="0.3", label=data.label, **style)


def _placed(chart: Chart, u: Floats) -> list[Any]:
    """The user's coordinates. Matplotlib has no axis for durations, so they are counted."""
    pairs = zip(chart.axes, chart.outward(u), strict=True)
    return [x / axis.unit if axis.is_duration else x for axis, x in pairs]


def _name(axis: Axis) -> str:
    return f"{axis.name} in {axis.per}s" if axis.is_duration else axis.name


def _marks(count: int) -> tuple[Any, dict[str, Any]]:
    """Which points to show, and how. Past some number, more of them only hide each other."""
    kept = np.random.default_rng(0).choice(count, min(count, _MOST_MARKS), replace=False)
    size = float(np.clip(200 / math.sqrt(count), 2, 12))
    return kept, {"s": size, "linewidths": 0, "alpha": 0.6, "rasterized": count > 2000}


def _images(function: RandomFunction, scene: Scene, draws: int) -> list[Panel]:
    chart = scene.function
    view, (name, factor, shift) = View(chart.grid(_SIDE)), chart.quantity
    mean, sd = factor * bands.summarise(function, view, None)
    fields = {f"mean of {name}": shift + mean}
    if scene.truth:
        fields["truth"] = scene.truth(view)
    if draws:
        fields["a draw"] = shift + factor * function.draws(view, 1, np.random.default_rng(0))[0]
    values = np.concatenate(list(fields.values()))
    shared = Normalize(*np.quantile(values, [0.001, 0.999]))  # A rough truth may have a pole.
    return [
        *(
            partial(_image, chart, title, field, shared, "viridis")
            for title, field in fields.items()
        ),
        partial(_image, chart, f"sd of {name}", sd, Normalize(0, sd.max() or 1), "magma"),
        partial(_scatter, scene.image, scene.observations(), shared if scene.direct else None),
    ]


def _image(
    chart: Chart, title: str, values: Floats, norm: Normalize, colours: str, ax: Axes
) -> None:
    mesh = chart.mesh(_SIDE)
    pixels = np.full(len(mesh), np.nan)
    pixels[chart.domain.holds(mesh)] = values
    across, up = _placed(chart, mesh)
    grid = across[::_SIDE], up[:_SIDE], pixels.reshape(_SIDE, _SIDE).T
    _key(ax, chart, title, ax.pcolormesh(*grid, norm=norm, cmap=colours, rasterized=True))


def _scatter(chart: Chart, data: Observations, shared: Normalize | None, ax: Axes) -> None:
    kept, style = _marks(len(data.x))
    assert data.y is not None
    style |= {"alpha": 1, "c": data.y[kept], "norm": shared}
    marks = ax.scatter(*_placed(chart, data.x[kept]), **style)
    ax.margins(0.01)
    _key(ax, chart, data.label, marks)


def _key(ax: Axes, chart: Chart, title: str, colours: Any) -> None:
    ax.set_title(wrapped(title, 36), **PLAIN)
    ax.set_box_aspect(1)
    _label(ax, chart, _name(chart.axes[1]))
    bar = ax.figure.colorbar(colours, cax=ax.inset_axes((1.04, 0, 0.05, 1)))
    bar.ax.tick_params(labelsize="small")


def _label(ax: Axes, chart: Chart, upright: str) -> None:
    across = chart.axes[0]
    ax.set_xlabel(wrapped(_name(across), 40), **PLAIN)
    ax.set_ylabel(wrapped(upright, 40), **PLAIN)
    ax.tick_params(labelsize="small")
    if across.per and not across.is_duration:
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]

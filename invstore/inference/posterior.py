"""The posterior that users hold."""

from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import xarray as xr

from invstore.engine.arrays import Floats
from invstore.engine.functions import RandomFunction, View
from invstore.errors import InputError
from invstore.inference import bands
from invstore.inference.balls import AroundMean, AroundTruth
from invstore.inference.scene import Scene
from invstore.inference.units import Chart

_MOST_VALUES = 10**8
_SIDE = 41  # Of the default grid in two dimensions.


class Posterior:
    """The law of f given the data, in the data's units. `fit` and `Store.replay` make one.

    With `image=True` a method describes what the data observe: Af, or a binary outcome's
    probability. `at` is a point or an array of them, with a row each in several dimensions;
    by default it is an even grid over the domain.
    """

    def __init__(
        self, function: RandomFunction, scene: Scene, balls: AroundTruth | AroundMean
    ) -> None:
        self._function, self._scene, self._balls = function, scene, balls

    def __repr__(self) -> str:
        return f"<{self.describe()}>"

    def describe(self, *, image: bool = False) -> str:
        """One sentence that says what is estimated, in which unit, and from what."""
        scene, law = self._scene, self.hyperparameters
        text = (
            f"Posterior of {scene.chart(image).quantity.name} at level {scene.level}: {scene.title}"
        )
        if "sigma" in law:
            text += f", noise sd {law['sigma'].values @ law['probability'].values:.3g}"
        return text

    def predict(
        self, at: Any = None, *, image: bool = False, level: float | None = None
    ) -> xr.Dataset:
        """At each point the `mean` and `sd`, and the band from `lower` to `upper`.

        The band is pointwise and equal-tailed, and holds the posterior mass `level`.
        """
        chart = self._scene.chart(image)
        level = self._scene.level if level is None else checked_level(level)
        x, coordinates = self._located(at, chart)
        mean, sd, lower, upper = bands.summarise(self._function, View(x, image), level)
        name, factor, shift = chart.quantity
        variables = {
            "mean": (shift + factor * mean, f"posterior mean of {name}"),
            "sd": (factor * sd, f"posterior sd of {name}"),
            "lower": (shift + factor * lower, "lower end of the pointwise band"),
            "upper": (shift + factor * upper, "upper end of the pointwise band"),
        }
        return xr.Dataset(
            {key: ("x", values, {"long_name": text}) for key, (values, text) in variables.items()},
            coordinates,
            {"quantity": name, "level": level},
        )

    def sample(
        self, draws: int = 100, at: Any = None, *, image: bool = False, seed: int | None = 0
    ) -> xr.DataArray:
        """Whole functions over (draw, x). With `seed=None` each call gives new ones."""
        chart = self._scene.chart(image)
        x, coordinates = self._located(at, chart)
        if not isinstance(draws, Integral) or not 1 <= draws <= _MOST_VALUES // len(x):
            most = _MOST_VALUES // len(x)
            raise InputError(f"draws must be a whole number from 1 to {most:,}, not {draws!r}.")
        values = self._function.draws(View(x, image), draws, np.random.default_rng(seed))
        name, factor, shift = chart.quantity
        coordinates["draw"] = np.arange(draws)
        return xr.DataArray(shift + factor * values, coordinates, ("draw", "x"), name)

    def truth(self, at: Any = None, *, image: bool = False) -> xr.DataArray:
        """The function that a replayed cell's data came from."""
        if self._scene.truth is None:
            raise InputError("real data have no known truth: only a replayed cell has one.")
        x, coordinates = self._located(at, self._scene.chart(image))
        return xr.DataArray(self._scene.truth(View(x, image)), coordinates, "x", "truth")

    def grid(self, points: int, *, image: bool = False) -> Any:
        """An even grid over the domain with this many points on each axis, to pass as `at`."""
        chart = self._scene.chart(image)
        if not isinstance(points, Integral) or not 2 <= points ** len(chart.axes) <= 10**6:
            raise InputError(f"a grid has from 2 to a million points, not {points!r} an axis.")
        return chart.frame(chart.grid(points))

    def summary(self) -> dict[str, float]:
        """The variables of a study's dataset that apply."""
        return dict(self._summary)

    def mass_outside(self, radius: float) -> float:
        """The posterior probability that f is further than this from the truth.

        After `fit`, the distance is from the posterior mean, as a root mean square over the domain.
        """
        if not isinstance(radius, Real) or not float(radius) >= 0:
            raise InputError(f"the radius must be a number that is at least 0, not {radius!r}.")
        return self._balls.mass_outside(float(radius))

    @cached_property
    def hyperparameters(self) -> xr.Dataset:
        """Their joint law, as values with a `probability` over `node`, and the `log_evidence`."""
        values, probabilities, evidence = self._scene.hyperposterior(self._function)
        columns = values | {"probability": probabilities}
        variables = {name: ("node", column) for name, column in columns.items()}
        return xr.Dataset({**variables, "log_evidence": evidence})

    def plot(self, *, draws: int = 5, ax: Any = None) -> Any:
        """The mean, the band, some draws and any truth, and the data beside them.

        It returns a new `Figure`. Given one `Axes` or a list, it draws its first panels there.
        """
        from invstore.inference import plots

        return plots.shown(plots.panels(self._function, self._scene, draws), self._scene, ax)

    def save_plot(self, path: Any, *, draws: int = 5) -> None:
        """Writes that plot as PNG, SVG or PDF, with no need of a display."""
        from invstore.inference import plots

        plots.save(lambda: plots.panels(self._function, self._scene, draws), self._scene, path)

    @cached_property
    def _summary(self) -> dict[str, float]:
        return self._balls.metrics()

    def _located(self, at: Any, chart: Chart) -> tuple[Floats, dict[str, Any]]:
        if at is None:
            at = chart.frame(chart.grid(self._scene.points if len(chart.axes) == 1 else _SIDE))
        columns = chart.columns(at)
        x = chart.inward(columns)
        names = ["x"] if x.ndim == 1 else [f"x{i + 1}" for i in range(x.shape[1])]
        return x, {
            name: ("x", column.to_numpy(), {"long_name": axis.name})
            for name, column, axis in zip(names, columns, chart.axes, strict=True)
        }


def checked_level(level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)

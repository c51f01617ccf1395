"""Which curve goes into which panel, and under which entry of the legend."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from invstore.analysis.curves import groups
from invstore.analysis.plots.charts import FLAGS, Chart
from invstore.analysis.plots.keys import caption, main_key
from invstore.errors import InputError, suggestion

MOST = 48  # Panels in a figure, and entries in its legend.


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A chart whose points also have a `panel`, an `entry`, and the `family` of a reference."""

    chart: Chart
    points: pd.DataFrame
    titles: dict[int, str]
    entries: dict[int, str]  # Only those with a point to show, so that others keep their colour.
    row: int  # How many panels differ in the last key alone.

    @cached_property
    def panels(self) -> list[tuple[str, pd.DataFrame]]:
        """Each title, with what a reader must know of its curves, and the points."""
        panels = []
        for panel, title in self.titles.items():
            points = self.points[self.points["panel"] == panel]
            shown, lines = points[points["y"].notna()], [title]
            for flag, note in FLAGS.items():
                marked = [self.entries[i] for i in shown.loc[shown[flag], "entry"].unique()]
                everywhere = len(marked) == shown["entry"].nunique()
                lines += [note if everywhere else f"{note}: {', '.join(marked)}"] if marked else []
            panels.append(("\n".join(filter(None, lines)), points))
        return panels

    def whole(self) -> Self:
        """Itself, if a figure can hold it."""
        if not self.entries:
            raise InputError(f"there is nothing to plot: no cells give the {self.chart.ylabel}.")
        for things, count in (("panels", len(self.titles)), ("curves", len(self.entries))):
            if count > MOST:
                raise InputError(f"{count:,} {things} are too many. Select up to {MOST} first.")
        return self

    def first(self, panels: int, entries: int) -> Self:
        """So many of those that have a result."""
        shown = self.points[self.points["y"].notna()]
        kept = np.unique(shown["entry"])[:entries].tolist()
        filled = np.unique(shown.loc[shown["entry"].isin(kept), "panel"])[:panels].tolist()
        return replace(
            self,
            points=self.points[self.points["entry"].isin(kept) & self.points["panel"].isin(filled)],
            titles={panel: self.titles[panel] for panel in filled},
            entries={entry: self.entries[entry] for entry in kept},
        )


def arrange(chart: Chart, hue: str | None, together: bool = False) -> Sheet:
    """The legend tells the labels of `hue` apart and panels the rest, unless all go together."""
    names = [str(name) for name in chart.keys]
    hue = hue or main_key(chart.keys)
    if hue not in (*names, None) and hue != "prior":
        raise InputError(f"the curves do not differ in {hue}. {suggestion(hue, names)}")
    varying = [name for name in names if together and chart.keys[name].nunique(False) > 1]
    inner = [name for name in names if name == hue or name in varying]
    outer = [name for name in names if name not in inner]
    panel, titles = _numbered(chart.keys, outer)
    entry, entries = _numbered(chart.keys, inner)
    family = groups(chart.keys.drop(columns="prior", errors="ignore"))
    curve = chart.points.index
    points = chart.points.assign(panel=panel[curve], entry=entry[curve], family=family[curve])
    shown = np.unique(points.loc[points["y"].notna(), "entry"]).tolist()
    return Sheet(
        chart=chart,
        points=points,
        titles=dict(enumerate(titles)),
        entries={i: entries[i] or "measured" for i in shown},
        row=chart.keys[outer[-1]].nunique(False) if outer else 1,
    )


def _numbered(keys: pd.DataFrame, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """A number for each curve, and each number's caption. Numbers ascend, words keep order."""
    if not names:
        return np.zeros(len(keys), int), [""]
    ranks = [pd.factorize(keys[name], sort=keys[name].dtype.kind in "iuf")[0] for name in names]
    _, first, number = np.unique(ranks, axis=1, return_index=True, return_inverse=True)
    return number.ravel(), [caption(row, names) for _, row in keys.iloc[first].iterrows()]

"""One HTML page on an experiment. It needs no other file, and its size has a bound."""

import base64
import io
import json
import os
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from invstore.analysis import frames
from invstore.analysis.export import toml
from invstore.analysis.plots import charts
from invstore.analysis.plots.figures import tiles
from invstore.analysis.plots.panels import arrange
from invstore.analysis.rates import TOLERANCE, rates
from invstore.analysis.variables import HEADLINE, chosen, long_name, metrics
from invstore.analysis.writing import written
from invstore.errors import InputError
from invstore.storage.history import by_reason
from invstore.text import readable
from invstore.version import __version__

type Record = Mapping[str, Any]

_PANELS, _CURVES, _ROWS, _REASONS, _LETTERS = 6, 12, 300, 20, 4000


class Table(NamedTuple):
    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    total: int


class Plot(NamedTuple):
    kind: str
    images: list[tuple[str, str]]  # What each shows, and its data.
    omitted: bool = False
    obstacle: str = ""


def report(
    cells: xr.Dataset,
    path: str | os.PathLike[str],
    metric: str | None,
    *,
    counts: Record,
    failures: Sequence[Record],
    unmet: Sequence[str],
) -> None:
    """Verdicts on the metric, by default on the radius and the error, and plots of the first."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} must end in .html.")
    known = metrics(cells)
    if metric or known:
        first = chosen(cells, metric)
        known = [first] if metric else list(dict.fromkeys([first, *(set(HEADLINE) & set(known))]))
    kinds = ["rates", "slopes", *(["adaptation"] if cells.sizes["beta"] > 1 else [])]
    wanted = {kind: known[0] for kind in kinds if known}
    wanted |= {"coverage": "covered"} if "covered" in cells else {}
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    with written(path) as draft:
        page = environment.from_string(source).render(
            attributes=cells.attrs,
            counts=counts,
            verdicts=[_verdicts(cells, name) for name in known],
            plots=[_plot(cells, kind, name) for kind, name in wanted.items()],
            failures=[failure | {"where": _where(failure)} for failure in by_reason(failures)],
            unmet=unmet,
            declaration=_declaration(json.loads(cells.attrs["declaration"])),
            runs=_runs(json.loads(cells.attrs["provenance"])),
            version=__version__,
            limits={"reasons": _REASONS, "letters": _LETTERS},
        )
        draft.write_text(page, encoding="utf-8")


def _verdicts(cells: xr.Dataset, metric: str) -> dict[str, Any]:
    about = {"metric": metric, "long_name": long_name(cells[metric])}
    try:
        fitted = rates(cells, metric, None, TOLERANCE)
    except InputError as error:
        return about | {"obstacle": str(error)}
    table = frames.verdicts(fitted)
    # On a phone the verdict must be in view before the table is scrolled.
    keys = list(fitted["verdict"].dims)
    table = table[list(dict.fromkeys([*keys, "verdict", *table]))]
    tally = table["verdict"].value_counts().to_dict()
    return about | {
        "table": _table(table, len(keys)),
        "tally": tally,
        "sources": frames.sources(fitted),
    }


def _plot(cells: xr.Dataset, kind: str, metric: str) -> Plot:
    try:
        whole = arrange(charts.KINDS[kind](cells, metric, None), "prior")
        sheet = whole.first(_PANELS, _CURVES).whole()
    except InputError as error:
        return Plot(kind, [], obstacle=str(error))
    about = f"{sheet.chart.ylabel} against {sheet.chart.xlabel}"
    texts = [f"{about}. {title}" for title in sheet.titles.values()]
    texts.append(f"Legend: {'; '.join(sheet.entries.values())}")
    with matplotlib.style.context("default"):
        images = list(zip(texts, map(_encoded, tiles(sheet)), strict=True))
    return Plot(kind, images, sheet.points["y"].count() < whole.points["y"].count())


def _encoded(figure: Figure) -> str:
    """Pixels, since their size does not grow with the number of points as that of SVG does."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="webp", dpi=190, pil_kwargs={"quality": 75, "method": 2})
    return base64.b64encode(buffer.getvalue()).decode()


def _table(frame: pd.DataFrame, keys: int = 0) -> Table:
    columns = [str(name) for name in frame]
    declared = [place < keys for place in range(len(columns))]
    rows = [
        list(map(readable, columns, row, declared, strict=True))
        for row in frame[:_ROWS].astype(object).to_numpy()
    ]
    return Table(columns, [dtype.kind in "iuf" for dtype in frame.dtypes], rows, len(frame))


def _where(failure: Record) -> str:
    labels = (key for key in failure if key not in ("cells", "reason", "traceback"))
    return ", ".join(f"{key} = {readable(key, failure[key], declared=True)}" for key in labels)


def _declaration(table: dict[str, Any]) -> str:
    """With long arrays by their hashes. One with a null was JSON, and is shown so."""
    try:
        return toml(table)
    except InputError:
        return json.dumps(table, indent=1, ensure_ascii=False)


def _runs(provenance: list[dict[str, Any]]) -> Table:
    """The newest first."""
    table = pd.json_normalize(provenance[::-1])
    return _table(table.rename(columns=lambda name: name.removeprefix("versions.")))

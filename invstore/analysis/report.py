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
from invstore.analysis.conjectures import THEORY
from invstore.analysis.digest import Digest, omissions, thinned
from invstore.analysis.export import toml
from invstore.analysis.names import called
from invstore.analysis.plots import choice
from invstore.analysis.plots.figures import tiles
from invstore.analysis.plots.panels import arrange
from invstore.analysis.rates import TOLERANCE, rates
from invstore.analysis.summary import summary
from invstore.analysis.variables import HEADLINE, chosen, long_name, metrics, scalars
from invstore.analysis.writing import written
from invstore.errors import InputError
from invstore.storage.history import by_reason
from invstore.text import readable, readable_row
from invstore.version import __version__

type Record = Mapping[str, Any]

_ARRAYS = 3  # So many are plotted.
_PANELS, _CURVES, _ROWS, _REASONS, _LETTERS = 6, 12, 300, 20, 4000


class Table(NamedTuple):
    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    total: int


class Plot(NamedTuple):
    kind: str
    metric: str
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
    """Verdicts on the metric, by default on the radius and the error, and plots of the first.

    Where no theory gives a verdict, the page starts with the means of all variables.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} must end in .html.")
    known = [chosen(cells, metric)] if metric or metrics(cells) else []
    known += [name for name in HEADLINE if not metric and name in {*scalars(cells)} - {*known}]
    verdicts = [_verdicts(cells, name) for name in known]
    has_rates = bool(verdicts) and "table" in verdicts[0]
    has_theory = any(set(part.get("tally", ())) - {"no_theory"} for part in verdicts)
    kinds = ["rates", "slopes"] if has_rates else ["means"]
    kinds += ["adaptation"] if has_theory and cells.sizes.get("beta", 1) > 1 else []
    wanted = [(kind, known[0]) for kind in kinds if known]
    if not metric:
        arrays = [name for name in metrics(cells) if name not in (*scalars(cells), *known)]
        wanted += [("means", name) for name in arrays[:_ARRAYS]]
    if "covered" in scalars(cells) and "n" in cells.coords:
        wanted.append(("coverage", "covered"))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    with written(path) as draft:
        page = environment.from_string(source).render(
            attributes=cells.attrs,
            counts=counts,
            means=_means(cells) if known and not has_theory else None,
            verdicts=verdicts,
            plots=[_plot(cells, kind, name) for kind, name in wanted],
            failures=[failure | {"where": _where(failure)} for failure in by_reason(failures)],
            unmet=unmet,
            declaration=_declaration(json.loads(cells.attrs["declaration"])),
            runs=_runs(json.loads(cells.attrs["provenance"])),
            version=__version__,
            limits={"reasons": _REASONS, "letters": _LETTERS},
        )
        draft.write_text(page, encoding="utf-8")


def _means(cells: xr.Dataset) -> dict[str, Any]:
    digest = Digest(summary(cells))
    numbers, arrays = [], []
    for table in digest.trimmed(frames.tables(digest.result)):
        shown = _table(thinned(table).frame, len(table.keys), own=True)
        names = ", ".join(e.name for e in digest.estimates if e.name in table.frame)
        if table.inner:
            arrays.append((names, shown))
        else:
            numbers.append(shown)
    return {"numbers": numbers, "arrays": arrays, "notes": list(digest.notes())}


def _verdicts(cells: xr.Dataset, metric: str) -> dict[str, Any]:
    about = {"metric": metric, "long_name": long_name(cells[metric])}
    if metric not in scalars(cells):
        return about | {"obstacle": "it is an array, which has a rate for each of its elements."}
    try:
        fitted = rates(cells, metric, THEORY, TOLERANCE)
    except InputError as error:
        return about | {"obstacle": str(error)}
    table, keys, _ = frames.brief(fitted)
    if called(fitted, "unusable") in table and table[called(fitted, "predicted")].isna().all():
        return about | {"obstacle": "some of its means are infinite, zero or negative."}
    # On a phone the verdict must be in view before the table is scrolled.
    verdict = called(fitted, "verdict")
    return about | {
        "table": _table(table[list(dict.fromkeys([*keys, verdict, *table]))], len(keys)),
        "tally": table[verdict].value_counts().to_dict(),
        "sources": [*frames.sources(fitted), *omissions(cells, fitted)],
    }


def _plot(cells: xr.Dataset, kind: str, metric: str) -> Plot:
    try:
        whole = arrange(choice.chart(cells, kind, metric)[1], None)
        sheet = whole.first(_PANELS, _CURVES).whole()
    except InputError as error:
        return Plot(kind, metric, [], obstacle=str(error))
    about = f"{sheet.chart.ylabel} against {sheet.chart.xlabel}"
    texts = [f"{about}. {title}" for title in sheet.titles.values()]
    texts.append(f"Legend: {'; '.join(sheet.entries.values())}")
    with matplotlib.style.context("default"):
        images = list(zip(texts, map(_encoded, tiles(sheet)), strict=True))
    return Plot(kind, metric, images, sheet.points["y"].count() < whole.points["y"].count())


def _encoded(figure: Figure) -> str:
    """Pixels, since their size does not grow with the number of points as that of SVG does."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="webp", dpi=190, pil_kwargs={"quality": 75, "method": 2})
    return base64.b64encode(buffer.getvalue()).decode()


def _table(frame: pd.DataFrame, keys: int = 0, own: bool = False) -> Table:
    columns = [str(name) for name in frame]
    rows = [
        readable_row(columns, row, keys, own) for row in frame[:_ROWS].astype(object).to_numpy()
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

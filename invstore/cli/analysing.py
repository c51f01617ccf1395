"""The commands that print tables on a stored experiment."""

from typing import TYPE_CHECKING, Annotated

import typer

from invstore.cli.choosing import Conditions, Metric, Predicted, Revision, cells_of
from invstore.cli.common import FormatOption, Name, say
from invstore.cli.tables import Format, show

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", metavar="VARIABLE", help="One to show, or several; by default all."),
]

commands = typer.Typer()


@commands.command()
def rates(
    context: typer.Context,
    name: Name,
    conditions: Conditions = None,
    metric: Metric = None,
    predicted: Predicted = None,
    tolerance: Annotated[float, typer.Option(help="How far an exponent may be off.")] = 0.02,
    revision: Revision = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compare measured contraction exponents with predicted ones."""
    from invstore.analysis import frames

    cells = cells_of(context, name, revision, conditions)
    fitted = cells.invstore.rates(metric, predicted=predicted, tolerance=tolerance)
    whole = form in (Format.CSV, Format.JSON)
    _show(frames.results(fitted) if whole else frames.verdicts(fitted), form)
    if form is Format.TABLE:
        for source in frames.sources(fitted):
            say(f"{fitted.attrs['metric']}: {source}")


@commands.command()
def summary(
    context: typer.Context,
    name: Name,
    conditions: Conditions = None,
    metrics: Metrics = None,
    revision: Revision = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Print means over seeds, with their standard errors."""
    from invstore.analysis.frames import results

    cells = _only(cells_of(context, name, revision, conditions), metrics)
    _show(results(cells.invstore.summary()), form)


@commands.command()
def compare(
    context: typer.Context,
    name: Name,
    baseline: Annotated[str, typer.Option(metavar="LABEL", help="The prior to divide by.")],
    conditions: Conditions = None,
    metrics: Metrics = None,
    revision: Revision = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Print each prior's ratio to a baseline, with paired errors."""
    from invstore.analysis.frames import results

    cells = _only(cells_of(context, name, revision, conditions), metrics)
    _show(results(cells.invstore.compare(baseline)), form)


@commands.command()
def sample_size(
    context: typer.Context,
    name: Name,
    target: Annotated[list[float], typer.Option(help="The value to reach, or several.")],
    conditions: Conditions = None,
    metric: Metric = None,
    revision: Revision = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Print the n at which a metric falls to a target."""
    from invstore.analysis.frames import results

    cells = cells_of(context, name, revision, conditions)
    _show(results(cells.invstore.sample_size(target, metric)), form)


def _only(cells: "xr.Dataset", metrics: list[str] | None) -> "xr.Dataset":
    from invstore.analysis.summary import chosen

    return cells[[*(chosen(cells, name) for name in metrics), "status"]] if metrics else cells


def _show(table: "pd.DataFrame", form: Format) -> None:
    records = [
        {str(name): value for name, value in row.items()} for row in table.to_dict("records")
    ]
    show(records, list(table.columns), form)

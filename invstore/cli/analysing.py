"""The commands that print tables on a stored experiment."""

from typing import TYPE_CHECKING, Annotated

import typer

from invstore.cli.choosing import Conditions, Metric, Predicted, Revision, cells_of
from invstore.cli.common import FormatOption, Name, say
from invstore.cli.tables import Format, show

if TYPE_CHECKING:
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
    _show(fitted, form, list(frames.verdicts(fitted).columns) if form.is_for_reading else None)
    if form is Format.TABLE:
        for source in frames.sources(fitted):
            say(f"{fitted.attrs['metric']}: {source}")
    _say_what_lacks(cells)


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
    cells = _only(cells_of(context, name, revision, conditions), metrics)
    _show(cells.invstore.summary(), form)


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
    cells = _only(cells_of(context, name, revision, conditions), metrics)
    _show(cells.invstore.compare(baseline), form)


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
    cells = cells_of(context, name, revision, conditions)
    _show(cells.invstore.sample_size(target, metric), form)
    _say_what_lacks(cells)


def _say_what_lacks(cells: xr.Dataset) -> None:
    """A curve over some of its cells looks like a whole one."""
    import xarray as xr

    from invstore.storage.cube import Status

    states = xr.DataArray([Status.PENDING.value, Status.FAILED.value], dims="state")
    pending, failed = (cells["status"] == states).sum(cells["status"].dims).values.tolist()
    if pending or failed:
        say(f"Left out: {pending:,} pending and {failed:,} failed cells.")


def _only(cells: xr.Dataset, metrics: list[str] | None) -> xr.Dataset:
    from invstore.analysis.variables import chosen

    return cells[[*(chosen(cells, name) for name in metrics), "status"]] if metrics else cells


def _show(result: xr.Dataset, form: Format, columns: list[str] | None = None) -> None:
    from invstore.analysis.frames import results

    table = results(result)
    records = [{str(k): value for k, value in row.items()} for row in table.to_dict("records")]
    keys = sum(name in result.dims for name in table)
    show(records, columns or list(table.columns), form, keys)

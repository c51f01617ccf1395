"""The commands that print tables on a stored experiment."""

from typing import TYPE_CHECKING, Annotated

import typer

from invstore.cli.choosing import Conditions, LogPower, Metric, Predicted, Revision, cells_of
from invstore.cli.common import FormatOption, Name, say
from invstore.cli.printing import print_tables, say_all, unfinished
from invstore.cli.tables import Format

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
    log_power: LogPower = None,
    tolerance: Annotated[float, typer.Option(help="The half-width that can agree.")] = 0.02,
    revision: Revision = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Find the limit of each contraction exponent, and judge its prediction."""
    from invstore.analysis import frames

    cells = cells_of(context, name, revision, conditions)
    fitted = cells.invstore.rates(
        metric, predicted=predicted, log_power=log_power, tolerance=tolerance
    )
    _show_results(fitted, form)
    if form is Format.TABLE:
        for source in frames.sources(fitted):
            say(f"{fitted.attrs['metric']}: {source}")
    _say_what_lacks(cells, fitted)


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
    cells = cells_of(context, name, revision, conditions)
    _show_estimates(cells, cells.invstore.summary(), metrics or [], form)


@commands.command()
def compare(
    context: typer.Context,
    name: Name,
    baseline: Annotated[
        str, typer.Option(metavar="LABEL", help="What to divide by: a label, or KEY=LABEL.")
    ],
    conditions: Conditions = None,
    metrics: Metrics = None,
    revision: Revision = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Print each mean's ratio to a baseline, with paired errors."""
    cells = cells_of(context, name, revision, conditions)
    _show_estimates(cells, cells.invstore.compare(baseline), metrics or [], form)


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
    sizes = cells.invstore.sample_size(target, metric).compute()
    _show_results(sizes, form)
    _say_what_lacks(cells, sizes)


def _say_what_lacks(cells: xr.Dataset, result: xr.Dataset) -> None:
    """A curve over some of its cells looks like a whole one."""
    from invstore.analysis.digest import omissions

    say_all([*unfinished(cells), *omissions(cells, result)])


def _show_results(result: xr.Dataset, form: Format) -> None:
    from invstore.analysis import frames

    table = frames.brief(result) if form.is_for_reading else frames.results(result)
    print_tables([table], form, own=False)


def _show_estimates(
    cells: xr.Dataset, result: xr.Dataset, metrics: list[str], form: Format
) -> None:
    from invstore.analysis import frames
    from invstore.analysis.digest import Digest
    from invstore.analysis.variables import chosen

    digest = Digest(result, [chosen(cells, name) for name in metrics])
    tables = frames.tables(digest.result)
    shown = digest.trimmed(tables) if form.is_for_reading else tables
    print_tables(shown, form, own=True, whole=bool(metrics))
    say_all([*unfinished(cells), *digest.notes()])

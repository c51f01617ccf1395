"""The commands that write a figure, a report or a copy of the results."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from invstore.cli.choosing import Conditions, LogPower, Metric, Predicted, Revision, cells_of
from invstore.cli.common import Name, output_option, say, store_of
from invstore.errors import InputError

commands = typer.Typer()


class Kind(StrEnum):
    MEANS = "means"
    RATES = "rates"
    SLOPES = "slopes"
    ADAPTATION = "adaptation"
    COVERAGE = "coverage"


class Export(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    NETCDF = "netcdf"
    ZARR = "zarr"
    TOML = "toml"


@commands.command()
def plot(
    context: typer.Context,
    name: Name,
    conditions: Conditions = None,
    kind: Annotated[
        Kind | None,
        typer.Option(
            case_sensitive=False, help="By default rates if there are any, or else means."
        ),
    ] = None,
    metric: Metric = None,
    predicted: Predicted = None,
    log_power: LogPower = None,
    hue: Annotated[
        str | None, typer.Option(metavar="KEY", help="What the curves differ in.")
    ] = None,
    x: Annotated[
        str | None, typer.Option("--x", metavar="KEY", help="What means are plotted against.")
    ] = None,
    revision: Revision = None,
    output: Annotated[
        Path | None, output_option(".png, .svg or .pdf; by default NAME-KIND.png.")
    ] = None,
) -> None:
    """Draw means, rates, slopes, adaptation or coverage."""
    from invstore.analysis.conjectures import Conjecture
    from invstore.analysis.plots import choice, figures

    cells = cells_of(context, name, revision, conditions)
    drawn, chart = choice.chart(cells, kind, metric, Conjecture(predicted, log_power), x, hue)
    output = output or Path(f"{name}-{drawn}.png")
    figures.save(chart, hue, output)
    say(f"Wrote {output}")


@commands.command()
def report(
    context: typer.Context,
    name: Name,
    metric: Metric = None,
    output: Annotated[Path | None, output_option("By default NAME.html.")] = None,
) -> None:
    """Write one HTML page with verdicts, plots and provenance."""
    output = output or Path(f"{name}.html")
    store_of(context).report(name, output, metric)
    say(f"Wrote {output}")


@commands.command()
def export(
    context: typer.Context,
    name: Name,
    conditions: Conditions = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Means over seeds, in place of the cells.")
    ] = False,
    revision: Revision = None,
    form: Annotated[
        Export | None,
        typer.Option("--format", case_sensitive=False, help="By default as the suffix says."),
    ] = None,
    output: Annotated[Path | None, output_option("Without it, CSV or TOML go to stdout.")] = None,
) -> None:
    """Write the cells for R or Julia, or the declaration as TOML."""
    from invstore.analysis import export as formats

    cells = cells_of(context, name, revision, conditions)
    cells = cells.invstore.summary() if summary else cells
    if form is Export.TOML or (output and output.suffix.lower() == ".toml"):
        if conditions or summary:
            raise InputError("TOML is the whole declaration. Give no condition or --summary.")
        whole = store_of(context).declaration(name, revision)
        cells = cells.assign_attrs(declaration=json.dumps(whole))
    if output:
        formats.export(cells, output, form)
        say(f"Wrote {output}")
    elif form is Export.TOML:
        print(formats.declaration(cells), end="")
    elif form in (None, Export.CSV):
        formats.write_csv(cells, sys.stdout)
    else:
        raise InputError(f"{form} is not text, so it needs --output.")

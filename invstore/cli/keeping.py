"""The commands that look after a store."""

from typing import Annotated

import typer

from invstore.cli.common import FAILED, FormatOption, Name, command_line, keeper_of, say
from invstore.cli.tables import Format, show

commands = typer.Typer()


@commands.command()
def remove(context: typer.Context, name: Name) -> None:
    """Remove an experiment. Cells that another one shares stay."""
    keeper_of(context).remove(name)
    say(f"Removed {name}. Until gc deletes its cells, declaring it again brings them back.")


@commands.command()
def verify(
    context: typer.Context,
    repair: Annotated[
        bool, typer.Option("--repair", help="Drop what is damaged, so that a run restores it.")
    ] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Check every checksum and extent."""
    found = keeper_of(context).verify(repair)
    if found or form is not Format.TABLE:
        show([damage._asdict() for damage in found], ["file", "problem", "cells"], form)
    cells = sum(damage.cells for damage in found)
    if not found:
        say("No damage found.")
    elif repair:
        say(f"Dropped what was damaged, with {cells:,} cells. Run the experiments to restore it.")
    else:
        again = command_line(context, "verify", "--repair")
        say(
            f"{cells:,} cells are lost. To drop what is damaged, so that a run restores it: {again}"
        )
        raise typer.Exit(FAILED)


@commands.command()
def gc(
    context: typer.Context,
    grace: Annotated[
        float, typer.Option(metavar="DAYS", help="How long to keep what is unused.")
    ] = 7,
    published: Annotated[
        bool, typer.Option("--published", help="Also delete all but the newest published cubes.")
    ] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compact the results, and delete what has long been unused."""
    record = vars(keeper_of(context).gc(grace, published))
    show([record], list(record), form)

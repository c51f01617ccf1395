"""The commands that look after a store."""

from typing import Annotated

import typer

from invstore.cli.choosing import Revision
from invstore.cli.common import FAILED, FormatOption, Name, command_line, say, shortened, store_of
from invstore.cli.tables import Format, show

commands = typer.Typer()


@commands.command()
def remove(context: typer.Context, name: Name) -> None:
    """Remove an experiment. Cells that another one shares stay."""
    store = store_of(context)
    store.remove(name)
    undo = command_line(context, "restore", name)
    say(f"Removed {name} from {store.catalog}. Until gc deletes it, this undoes that: {undo}")


@commands.command()
def restore(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A removed experiment.")],
) -> None:
    """Bring back a removed experiment, with its revisions, code and cells."""
    store_of(context).restore(name)
    say(f"Restored {name}.")


@commands.command()
def publish(context: typer.Context, name: Name, revision: Revision = None) -> None:
    """Write a revision's cube unless it exists, and print where it is."""
    print(shortened(store_of(context).publish(name, revision)))


@commands.command()
def verify(
    context: typer.Context,
    repair: Annotated[
        bool, typer.Option("--repair", help="Drop what is damaged, so that a run restores it.")
    ] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Check every checksum and extent."""
    found = store_of(context).verify(repair)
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
def abandon(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Give up results that are lost for good, so that runs may fill their place anew."""
    store = store_of(context)
    if not yes:
        question = f"Are the results of {store.catalog} lost for good, and not just unmounted?"
        typer.confirm(question, abort=True, err=True)
    say(f"Forgot {store.abandon():,} cells. Run the experiments to compute them again.")


@commands.command()
def gc(
    context: typer.Context,
    grace: Annotated[
        float, typer.Option(metavar="DAYS", help="How long to keep what is unused.")
    ] = 7,
    published: Annotated[
        bool,
        typer.Option("--published", help="Also delete cubes that cannot be published again."),
    ] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compact the results, and delete what has long been unused."""
    record = vars(store_of(context).gc(grace, published))
    show([record], list(record), form)

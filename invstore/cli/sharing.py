"""The commands for work that is spread over several stores."""

from typing import Annotated

import typer

from invstore.cli.choosing import Revision
from invstore.cli.common import Name, say, store_of

commands = typer.Typer()


@commands.command()
def merge(
    context: typer.Context,
    other: Annotated[
        str, typer.Argument(metavar="OTHER", help="Another store's folder, or its catalog.")
    ],
    results: Annotated[
        str | None,
        typer.Option(
            "--other-results", metavar="URL", help="Where its results are, if they have moved."
        ),
    ] = None,
) -> None:
    """Bring in another store's experiments, runs and cells. That store is only read."""
    store_of(context).merge(other, results=results)


@commands.command()
def rename(
    context: typer.Context,
    name: Name,
    new: Annotated[str, typer.Argument(metavar="NEW", help="A name that is free.")],
) -> None:
    """Give an experiment another name, with its revisions and cells."""
    store_of(context).rename(name, new)
    say(f"Renamed {name} to {new}. If a file declares it, change the name there too.")


@commands.command()
def source(context: typer.Context, name: Name, revision: Revision = None) -> None:
    """Print an experiment's own code as it was stored, without running it."""
    print(store_of(context).source(name, revision), end="")

"""What the commands have in common: arguments, exit statuses and messages."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from invstore.cli.tables import Format

if TYPE_CHECKING:
    from invstore.runner import Runner
    from invstore.store import Store

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the table.")
]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A declared experiment.")]
Study = Annotated[
    str, typer.Argument(metavar="STUDY", help="A file, a declared name or a shipped study.")
]


def runner_of(context: typer.Context) -> "Runner":
    from invstore.runner import Runner

    return Runner(context.obj)


def store_of(context: typer.Context) -> "Store":
    """As `runner_of`, with the datasets and the time that importing xarray takes."""
    from invstore.store import Store

    return Store(context.obj)


def say(message: str) -> None:
    sys.stdout.flush()
    print(message, file=sys.stderr)

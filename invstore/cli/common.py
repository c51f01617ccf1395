"""What the commands have in common: arguments, exit statuses and messages."""

import os
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from invstore.cli.tables import Format
from invstore.errors import masked

if TYPE_CHECKING:
    from invstore.keeper import Keeper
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


def output_option(text: str) -> object:
    return typer.Option("--output", "-o", metavar="FILE", help=text)


def keeper_of(context: typer.Context) -> Keeper:
    from invstore.keeper import Keeper

    return Keeper(**context.obj)


def runner_of(context: typer.Context) -> Runner:
    """As `keeper_of`, with the engine."""
    from invstore.runner import Runner

    return Runner(**context.obj)


def store_of(context: typer.Context) -> Store:
    """As `runner_of`, with the datasets and the time that importing xarray takes."""
    from invstore.store import Store

    return Store(**context.obj)


def command_line(context: typer.Context, *words: str) -> str:
    """Another command for the same store, to show to the user."""
    given = context.obj
    options = ["--store", given["path"]] if given["path"] != "." else []
    for place in "catalog", "results":
        if given[place] and given[place] != os.environ.get(f"INVSTORE_{place.upper()}"):
            options += [f"--{place}", given[place]]
    return shlex.join(map(masked, ["invstore", *options, *words]))


def say(message: str) -> None:
    sys.stdout.flush()
    print(message, file=sys.stderr)

"""What the commands have in common: arguments, exit statuses and messages."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from invstore.cli.tables import Format
from invstore.errors import masked

if TYPE_CHECKING:
    from invstore.store import Store

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
TYPED = "invstore.typed"  # The key of the options that name the store, as they were typed.

FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the table.")
]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A declared experiment.")]
Study = Annotated[
    str, typer.Argument(metavar="STUDY", help="A file, a declared name or a shipped study.")
]


def output_option(text: str) -> object:
    return typer.Option("--output", "-o", metavar="FILE", help=text)


def store_of(context: typer.Context) -> Store:
    from invstore.store import Store

    return Store(**context.obj)


def command_line(context: typer.Context, *words: str) -> str:
    """Another command for the same store, to show to the user."""
    typed = [word for option in context.meta[TYPED].items() if option[1] for word in option]
    return quoted(*typed, *words)


def quoted(*words: str) -> str:
    """A command as this system's shell takes it, without passwords."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([masked(word) for word in ("invstore", *words)])


def shortened(place: Path | str) -> str:
    """A path from the working folder, if it lies below that."""
    is_below = isinstance(place, Path) and place.is_relative_to(Path.cwd())
    return Path(place).relative_to(Path.cwd()).as_posix() if is_below else str(place)


def say(message: str) -> None:
    sys.stdout.flush()
    print(message, file=sys.stderr)

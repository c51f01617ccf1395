"""The program. Each command imports what it needs when called, so that `--help` is instant."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from invstore.cli import (
    analysing,
    checking,
    fitting,
    keeping,
    presenting,
    querying,
    running,
    sharing,
)
from invstore.cli.common import BAD_INPUT, FAILED, TYPED, say
from invstore.errors import InputError, InvstoreError, NotFoundError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(running.commands)
app.add_typer(querying.commands)
app.add_typer(analysing.commands)
app.add_typer(checking.commands)
app.add_typer(presenting.commands)
app.add_typer(fitting.commands)
app.add_typer(sharing.commands)
app.add_typer(keeping.commands)


@app.callback()
def options(
    context: typer.Context,
    store: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The folder with catalog.db and results/; by default ."),
    ] = None,
    catalog: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="A PostgreSQL database instead of catalog.db. Without --store, by default "
            "INVSTORE_CATALOG.",
        ),
    ] = None,
    results: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="A folder or object storage instead of results/. Without --store, by default "
            "INVSTORE_RESULTS.",
        ),
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Refuse to change the store.")
    ] = False,
) -> None:
    """Posterior contraction studies for Bayesian inverse problems.

    Start with: invstore run quickstart
    """
    context.meta[TYPED] = {"--store": store, "--catalog": catalog, "--results": results}
    usual = {} if store else os.environ
    context.obj = {
        "path": store or ".",
        "catalog": catalog or usual.get("INVSTORE_CATALOG"),
        "results": results or usual.get("INVSTORE_RESULTS"),
        "read_only": read_only,
    }


def main() -> None:
    # Most of a short command is imports, and the collector would scan them over and over.
    gc.set_threshold(100_000)
    for stream in sys.stdout, sys.stderr:
        # On Windows a pipe would get the local code page, which has no β.
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        app(prog_name="invstore")
    except InvstoreError as error:
        say(str(error))
        sys.exit(BAD_INPUT if isinstance(error, InputError | NotFoundError) else FAILED)
    finally:
        gc.freeze()

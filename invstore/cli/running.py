"""The commands that declare and run experiments, and report their progress."""

import math
import sys
from contextlib import nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from invstore.cli.choosing import Revision
from invstore.cli.common import (
    FAILED,
    INTERRUPTED,
    FormatOption,
    Study,
    command_line,
    quoted,
    say,
    shortened,
    store_of,
)
from invstore.cli.tables import Format, show
from invstore.text import readable

if TYPE_CHECKING:
    from invstore.store import Store

_REASONS_SHOWN = 10

commands = typer.Typer()


@commands.command()
def run(
    context: typer.Context,
    study: Study,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local processes to use; by default all cores.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use instead.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the cells to do and estimate their time.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="A cell that takes longer fails.")
    ] = None,
    keep: Annotated[
        bool,
        typer.Option(
            "--keep", help="Keep the cells across an edit of your code, if a check agrees."
        ),
    ] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compute the missing cells of a study, and publish its cube."""
    try:
        from invstore.declaration.own_model import is_model
        from invstore.execution.clients import connected

        store = store_of(context)
        with nullcontext() if scheduler is None else connected(scheduler) as client:
            if client and not client.nthreads():
                say(f"{scheduler} has no workers yet. The run starts when one joins.")
            if dry_run:
                plan = store.plan(study, client=client, workers=workers)
                show([vars(plan)], list(vars(plan)), form)
                time = timedelta(seconds=math.ceil(plan.seconds))
                say(f"{plan.to_compute:,} cells to compute, in about {time}. Nothing was stored.")
                return
            done = store.run(
                study, client=client, workers=workers, progress=True, timeout=timeout, keep=keep
            )
    except KeyboardInterrupt:
        again = quoted(*sys.argv[1:])
        say(f"Interrupted. Finished cells are kept. To go on, run it again: {again}")
        raise typer.Exit(INTERRUPTED) from None
    show([vars(done) | {"path": shortened(done.path)}], list(vars(done)), form)
    if done.failed or done.not_applicable:
        _explain(store, done.name, done.revision)
    if done.failed:
        raise typer.Exit(FAILED)
    # An exponent is what the engine's studies are for. Others may not even have an n.
    model = store.declaration(done.name).get("model")
    what, command = ("means", "summary") if is_model(model) else ("exponents", "rates")
    say(f"For the {what}: {command_line(context, command, done.name)}")


@commands.command()
def declare(
    context: typer.Context,
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="A TOML or JSON file, or a shipped study.")
    ],
    form: FormatOption = Format.TABLE,
) -> None:
    """Check a study and store it, without running it."""
    store = store_of(context)
    records = store.progress(store.declare(study).name)
    show(records, ["name", "revision", "configurations", "cells", "done", "not_applicable"], form)


@commands.command("list")
def list_experiments(context: typer.Context, form: FormatOption = Format.TABLE) -> None:
    """List the experiments in the store."""
    from invstore.declaration.reading import shipped_studies

    store = store_of(context)
    show(store.progress(), ["name", "revision", "cells", "done", "description"], form)
    if removed := store.removed():
        say(f"Removed, but restore can bring them back: {', '.join(removed)}")
    say(f"Shipped studies: {', '.join(shipped_studies())}")


@commands.command()
def status(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="An experiment; by default all.")
    ] = None,
    revision: Revision = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Count the cells in each state, and say which failed, warned or are slow."""
    store = store_of(context)
    records = store.progress(name, revision)
    columns = ["name", "revision", "cells", "done", "pending", "failed", "not_applicable"]
    show(records, columns, form)
    for record in records:
        if record["failed"] or record["not_applicable"]:
            _explain(store, record["name"], record["revision"])
        _remark(store, record["name"], record["revision"])


@commands.command()
def runs(context: typer.Context, form: FormatOption = Format.TABLE) -> None:
    """List past runs, with their times, hosts and versions."""
    records = [
        run
        | {key: run[key] and f"{run[key].isoformat()}Z" for key in ("started", "finished")}
        | run["versions"]
        for run in store_of(context).log()
    ]
    columns = ["run", "name", "revision", "started", "finished", "computed", "seconds", "host"]
    show(records, [*columns, "invstore", "numerics"], form)


def _explain(store: Store, name: str, revision: int) -> None:
    from invstore.storage.history import by_reason

    failures, unmet = store.obstacles(name, revision)
    lines = [
        f"{own['cells']:,} failed, first at {_where(own)}: {own['reason']}"
        for own in by_reason(failures)
    ]
    _say_some(name, lines + [f"not applicable: {reason}" for reason in unmet], "failures")


def _remark(store: Store, name: str, revision: int) -> None:
    from invstore.storage.history import by_reason

    warnings, stragglers = store.remarks(name, revision)
    lines = [
        f"{own['cells']:,} warned, first at {_where(own)}: {own['warning']}"
        for own in by_reason(warnings, "warning")
    ]
    _say_some(name, lines, "warnings")
    for own in stragglers:
        time = timedelta(seconds=round(own["seconds"]))
        cell, run = f"seed={own['first_seed']} at {_where(own)}", f"{own['run']} on {own['host']}"
        say(readable("", f"{name}: {cell} has taken {time} so far, in run {run}"))


def _where(stretch: dict[str, Any]) -> str:
    labels = list(stretch)[: list(stretch).index("first_seed")]
    return ", ".join(f"{key}={stretch[key]}" for key in labels) or "the only configuration"


def _say_some(name: str, lines: list[str], method: str) -> None:
    for line in lines[:_REASONS_SHOWN]:
        say(readable("", f"{name}: {line}"))
    if len(lines) > _REASONS_SHOWN:
        say(f"{name}: and {len(lines) - _REASONS_SHOWN:,} more; see Store.{method}()")

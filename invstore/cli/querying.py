"""The command that searches all experiments."""

from typing import TYPE_CHECKING, Annotated

import typer

from invstore.cli.common import FormatOption, say, store_of
from invstore.cli.printing import print_tables, say_all, unfinished
from invstore.cli.tables import Format
from invstore.errors import InputError
from invstore.text import readable

if TYPE_CHECKING:
    import xarray as xr

    from invstore.analysis.frames import Table

_MAX_ROWS = 10**6
_LEADING = ("prior", "beta", "n")

commands = typer.Typer()


@commands.command()
def query(
    context: typer.Context,
    conditions: Annotated[
        list[str] | None,
        typer.Argument(metavar="CONDITION", help="Such as prior=gaussian 'n>=1e6' beta=0.5,1."),
    ] = None,
    cells: Annotated[
        bool, typer.Option("--cells", help="A row for each cell, not for each configuration.")
    ] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Find results in all experiments by their parameters."""
    from invstore.analysis import frames
    from invstore.analysis.digest import Digest
    from invstore.analysis.predictions import PREDICTIONS

    found = store_of(context).query(*conditions or [])
    hidden = ("configuration", *(PREDICTIONS if form.is_for_reading else ["theory"]))
    keys = [str(k) for k, c in found.coords.items() if c.dims == hidden[:1] and k not in hidden]
    if cells:
        _require_few(found)
        tables, notes = frames.tables(found, [*keys, "seed"]), []
    else:
        digest = Digest(found.invstore.summary())
        tables = frames.tables(digest.result, keys)
        notes = [*unfinished(found), *digest.notes(errors=not form.is_for_reading)]
        tables = digest.trimmed(tables, errors=False) if form.is_for_reading else tables
    if all(table.frame.empty for table in tables):
        say("No configuration meets the conditions.")
    elif form.is_for_reading:
        # For reading: what all rows have in common is said once, and the means stand alone.
        labels = found[keys].to_dataframe()
        common = [k for k in keys if k not in _LEADING and labels[k].nunique(dropna=False) == 1]
        first = labels[common].iloc[:1].to_dict("list")
        say(" ".join(f"{key}={readable(key, first[key][0], declared=True)}" for key in common))
        tables = [_without(table, common) for table in tables]
    print_tables(tables, form, own=True, whole=cells)
    say_all(notes)


def _without(table: Table, keys: list[str]) -> Table:
    others = [key for key in table.keys if key not in keys]
    return table._replace(frame=table.frame.drop(columns=keys), keys=others)


def _require_few(found: xr.Dataset) -> None:
    if (rows := sum({a.dims: a.size for a in found.data_vars.values()}.values())) > _MAX_ROWS:
        raise InputError(
            f"that is {rows:,} rows of cells, and the limit is {_MAX_ROWS:,}. Add a condition such "
            "as 'seed<100', or use Store.query in Python."
        )

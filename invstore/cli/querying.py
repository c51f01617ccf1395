"""The command that searches all experiments."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from invstore.cli.common import FormatOption, say, store_of
from invstore.cli.tables import Format, show
from invstore.errors import InputError
from invstore.text import readable

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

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
    found = store_of(context).query(*conditions or []).drop_vars("theory", errors="ignore")
    keys = [str(name) for name in found.coords if name not in ("configuration", "seed")]
    frame: Any = _cells(found) if cells else found.invstore.summary().to_dataframe()
    values = [name for name in frame if name not in keys]
    if frame.empty:
        say("No configuration meets the conditions.")
    elif form.is_for_reading:
        # For reading: what all rows have in common is said once, and the means stand alone.
        keys = [key for key in keys if key not in ("predicted", "minimax")]
        common = [k for k in keys if k not in _LEADING and frame[k].nunique(dropna=False) == 1]
        first = frame[common].to_dict("records")[0] if common else {}
        say(" ".join(f"{key}={readable(key, value)}" for key, value in first.items()))
        keys = [key for key in keys if key not in common]
        values = [name for name in values if name in found.variables or name == "count"]
    show(frame.to_dict("records"), [*keys, *values], form)


def _cells(found: xr.Dataset) -> pd.DataFrame:
    from invstore.storage.cube import Status

    if (rows := found["status"].size) > _MAX_ROWS:
        raise InputError(
            f"that is {rows:,} cells, and the limit is {_MAX_ROWS:,}. Add a condition such as "
            "'seed<100', or use Store.query in Python."
        )
    frame = found.to_dataframe(["configuration", "seed"]).reset_index("seed")
    return frame[frame["status"] != Status.NOT_DECLARED]

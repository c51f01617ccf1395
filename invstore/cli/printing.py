"""The tables of an analysis on stdout, and on stderr what they leave out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from invstore.cli.common import say
from invstore.cli.tables import Format, show
from invstore.text import readable

if TYPE_CHECKING:
    import xarray as xr

    from invstore.analysis.frames import Table


def print_tables(tables: Sequence[Table], form: Format, *, own: bool, whole: bool = True) -> None:
    """For a program they are one table. `own` says that a user has named the variables."""
    from invstore.analysis.digest import thinned

    if not form.is_for_reading:
        keys = list(dict.fromkeys(key for table in tables for key in table.keys))
        blank = dict.fromkeys([*keys, *(str(name) for table in tables for name in table.frame)])
        records = [blank | row for table in tables for row in table.records()]
        show(records, list(blank), form, len(keys))
        return
    for place, table in enumerate(tables):
        shown = table if whole else thinned(table)
        print(end="\n" if place else "")
        show(shown.records(), list(map(str, shown.frame)), form, len(table.keys), own)
        if (rows := len(shown.frame)) < len(table.frame):
            say(f"These are {rows:,} of {len(table.frame):,} rows. --format csv prints all.")


def say_all(notes: Sequence[str]) -> None:
    for note in notes:
        say(readable("", note))


def unfinished(cells: xr.Dataset) -> list[str]:
    """A mean over some of its cells looks like a whole one."""
    import xarray as xr

    from invstore.storage.cube import Status

    states = (Status.PENDING, Status.FAILED)
    counts = xr.Dataset({s.name: (cells["status"].variable == s.value).sum() for s in states})
    pending, failed = (count.item() for count in counts.compute().values())
    return [f"Left out: {pending:,} pending and {failed:,} failed cells."] * bool(pending or failed)

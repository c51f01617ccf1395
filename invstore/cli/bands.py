"""A fitted band as a table, on stdout or in a file."""

from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from invstore.cli.tables import Format, show

if TYPE_CHECKING:
    import xarray as xr


def tabulate(band: xr.Dataset, form: Format) -> None:
    """For reading, values are rounded to the third digit of a typical sd."""
    columns: dict[str, list[Any]] = {}
    for name in (*band.coords, *band.data_vars):
        values = band[name].to_series()
        columns[str(name)] = (values.astype(str) if values.dtype.kind in "mM" else values).tolist()
        if form.is_for_reading and values.dtype.kind == "f":
            size = band["sd"].median() if name in band.data_vars else values.std() / 100
            places = 2 - Decimal(float(size)).adjusted() if size > 0 else None
            texts = [
                repr(v) if places is None else f"{round(v, places):z.{max(places, 0)}f}"
                for v in values
            ]
            columns[str(name)] = list(map(Decimal, texts))  # Shown as they are, and as numbers.
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    show(records, list(columns), form)


@contextmanager
def printing_to(path: Path) -> Iterator[None]:
    from invstore.analysis.writing import written

    with written(path) as draft, draft.open("w", encoding="utf-8") as file, redirect_stdout(file):
        yield

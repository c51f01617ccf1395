"""A checksum in each row of the catalog, since SQLite has none and PostgreSQL may have none.

A seal covers every column but the `id`, which the database gives, and which its indexes and foreign
keys guard. The way it is computed is part of the format.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sql
from numpy.typing import NDArray

COLUMN = "seal"
# What a value of the wrong type, or text that is no JSON and no date, raises when it is read.
MISREADINGS = (TypeError, ValueError, AttributeError, OverflowError)

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BYTES: dict[type[Any], Callable[[Any], bytes]] = {
    sql.JSON: lambda value: json.dumps(value).encode(),
    sql.Text: lambda value: b"\xff" if value is None else value.encode(errors="surrogatepass"),
    sql.DateTime: lambda value: b"\xff" if value is None else value.isoformat().encode(),
    sql.LargeBinary: bytes,
}


class BrokenSealError(Exception):
    """The name of a table with a damaged or missing row. The catalog adds its own."""


def of(table: sql.Table, columns: Mapping[str, Any]) -> NDArray[np.int64]:
    """The seal of each row, from the values in each column."""
    mixed: Any = np.uint64(1)
    for name in sorted(set(table.c.keys()) - {"id", COLUMN}):
        mixed = (mixed ^ _words(table.c[name], columns[name]).view(np.uint64)) * _ODD
        mixed ^= mixed >> 32
    return np.asarray((mixed * _ODD) >> 33, np.int64)


def sealed(table: sql.Table, rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The rows with their seals. A column that they lack is null."""
    seals = of(table, {column.name: [row.get(column.name) for row in rows] for column in table.c})
    return [{**row, COLUMN: seal} for row, seal in zip(rows, seals.tolist(), strict=True)]


def broken[Row: Sequence[Any]](table: sql.Table, rows: Sequence[Row]) -> list[Row]:
    """Those of these whole rows that do not match their seals."""
    if not rows:
        return []
    columns = dict(zip(table.c.keys(), zip(*rows, strict=True), strict=True))
    try:
        return [rows[i] for i in np.flatnonzero(of(table, columns) != columns[COLUMN]).tolist()]
    except MISREADINGS:
        return [*rows] if len(rows) == 1 else [row for row in rows if broken(table, [row])]


def fields(table: sql.Table) -> list[tuple[str, str]]:
    """The type of an array that holds rows of a table of numbers."""
    return [(c.name, "f8" if isinstance(c.type, sql.Float) else "i8") for c in table.c]


def mended(table: sql.Table, row: Sequence[Any]) -> tuple[Any, ...] | None:
    """A row of numbers as it was sealed, if one bit outside its key is all that has changed.

    Among a few hundred guesses, a wrong one fits the 31 bits of a seal once in five million times.
    """
    names = [column.name for column in table.c if not column.primary_key]
    try:
        guesses: Any = np.array([tuple(row)] * 64 * len(names), fields(table))
        for name, some in zip(names, guesses.reshape(-1, 64), strict=True):
            some[name].view(np.uint64)[:] ^= 1 << np.arange(64, dtype=np.uint64)
        return next(iter(guesses[of(table, guesses) == guesses[COLUMN]].tolist()), None)
    except MISREADINGS:
        return None


def _words(column: sql.Column[Any], values: Iterable[Any]) -> NDArray[Any]:
    """Eight bytes for each value."""
    for kind, encoded in _BYTES.items():
        if isinstance(column.type, kind):
            return np.fromiter(map(zlib.crc32, map(encoded, values)), np.uint64)
    if column.nullable:
        values = [-1 if value is None else value for value in values]
    if isinstance(column.type, sql.Float):
        return np.asarray(values, np.float64) + 0.0  # SQLite drops the sign of a zero.
    return np.asarray(values, np.int64)

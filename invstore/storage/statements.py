"""Small statements that all of storage uses."""

import itertools
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.seeds import Ints
from invstore.storage import tables

_IN_LIST = 10_000  # SQLite takes at most 32,766 variables in a statement.


def select_in(
    connection: Connection, query: sql.Select[Any], column: sql.Column[Any], keys: Sequence[Any]
) -> list[Any]:
    """The rows of the query whose column is among the keys, however many those are."""
    return [
        row for own in batches(keys) for row in connection.execute(query.where(column.in_(own)))
    ]


def batches(keys: Sequence[Any]) -> list[Sequence[Any]]:
    """Each is short enough for an IN list."""
    return [keys[start : start + _IN_LIST] for start in range(0, len(keys), _IN_LIST)]


def integers(connection: Connection, query: sql.Select[Any]) -> Ints:
    """The result, with a row for each column."""
    # Straight from the driver's cursor: SQLAlchemy's rows would take twice as long.
    with connection.execute(query) as result:
        cursor: Any = result.cursor
        flat = np.fromiter(itertools.chain.from_iterable(cursor), np.int64)
    return flat.reshape(-1, len(query.selected_columns)).T


def insert(connection: Connection, table: sql.Table, **values: Any) -> int:
    """Adds one row, and returns its id."""
    return int(connection.scalars(table.insert().values(values).returning(table.c.id)).one())


def insert_all(connection: Connection, table: sql.Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def now() -> datetime:
    """Times in the catalog are UTC."""
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


def stamp(connection: Connection) -> int:
    """The count of writes so far, which puts commits in order."""
    return connection.scalar(sql.select(tables.header.c.writes)) or 0

"""The statements that all of storage uses. They seal what they write, and check what they read."""

import hashlib
import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sql
from numpy.typing import NDArray
from sqlalchemy import Connection

from invstore.seeds import Ints
from invstore.storage import seals, tables

_IN_LIST = 10_000  # SQLite takes at most 32,766 variables in a statement.
_INDEXED = 200  # Characters. PostgreSQL indexes no entry of over 2,704 bytes.

_log = logging.getLogger("invstore")


def select(connection: Connection, table: sql.Table, *conditions: Any) -> list[Any]:
    """The whole rows that meet the conditions, in the order of their keys."""
    return whole(connection, table.select().where(*conditions).order_by(*table.primary_key))


def whole(connection: Connection, query: sql.Select[Any]) -> list[Any]:
    """The result of a query for all the columns of one table."""
    table: Any = query.selected_columns[0].table
    with reading(table):
        rows = list(connection.execute(query).all())
    if seals.broken(table, rows):
        raise seals.BrokenSealError(table.name)
    return rows


def select_in(connection: Connection, column: sql.Column[Any], keys: Sequence[Any]) -> list[Any]:
    """The whole rows whose column is among the keys, however many those are."""
    query = column.table.select()
    return [row for own in batches(keys) for row in whole(connection, query.where(column.in_(own)))]


def by_id(connection: Connection, table: sql.Table, ids: Sequence[int]) -> dict[int, Any]:
    """The rows with these distinct ids, which other rows mention and which so must exist."""
    found = {row.id: row for row in select_in(connection, table.c.id, ids)}
    if found.keys() != set(ids):
        raise seals.BrokenSealError(table.name)
    return found


def columns_in(
    connection: Connection, query: sql.Select[Any], column: sql.Column[Any], keys: Sequence[Any]
) -> list[Any]:
    """As `select_in`, for any query. Without whole rows it can check no seal."""
    return [
        row for own in batches(keys) for row in connection.execute(query.where(column.in_(own)))
    ]


def batches(keys: Sequence[Any]) -> list[Sequence[Any]]:
    """Each is short enough for an IN list."""
    return [keys[start : start + _IN_LIST] for start in range(0, len(keys), _IN_LIST)]


def records(connection: Connection, table: sql.Table, condition: Any) -> NDArray[Any]:
    """The whole rows of a table of numbers, as an array with named fields."""
    # Straight from the driver's cursor: SQLAlchemy's rows would take twice as long.
    with reading(table), connection.execute(table.select().where(condition)) as result:
        cursor: Any = result.cursor
        found: Any = np.fromiter(cursor, seals.fields(table))
    for place in np.flatnonzero(seals.of(table, found) != found[seals.COLUMN]):
        if not (row := seals.mended(table, found[place].item())):
            raise seals.BrokenSealError(table.name)
        found[place] = row
        _log.warning("A bit of the catalog has flipped, and was read right. Run verify --repair.")
    return np.asarray(found)


def integers(connection: Connection, query: sql.Select[Any]) -> Ints:
    """The result of any query, with a row for each column."""
    with reading(query.selected_columns[0].table), connection.execute(query) as result:
        cursor: Any = result.cursor
        flat = np.fromiter(itertools.chain.from_iterable(cursor), np.int64)
    return flat.reshape(-1, len(query.selected_columns)).T


@contextmanager
def reading(table: Any) -> Iterator[None]:
    """A value that cannot be read is damage too."""
    try:
        yield
    except seals.MISREADINGS as error:
        raise seals.BrokenSealError(table.name) from error


def insert(connection: Connection, table: sql.Table, **values: Any) -> int:
    """Adds one row, and returns its id."""
    statement = table.insert().returning(table.c.id)
    return int(connection.scalars(statement, seals.sealed(table, [values])[0]).one())


def insert_all(connection: Connection, table: sql.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(table.insert(), seals.sealed(table, rows))


def update(connection: Connection, table: sql.Table, *conditions: Any, **values: Any) -> int:
    """Sets these values in the rows that meet the conditions, and returns their count."""
    rows = [row._asdict() | values for row in select(connection, table, *conditions)]
    rewrite(connection, table, rows, list(values))
    return len(rows)


def rewrite(
    connection: Connection,
    table: sql.Table,
    rows: Sequence[Mapping[str, Any]],
    changed: Sequence[str],
) -> None:
    """Stores the changed columns of these whole rows."""
    keys = {f"key_{column.name}": column for column in table.primary_key}
    changes = [
        {name: row[name] for name in (*changed, seals.COLUMN)}
        | {key: row[column.name] for key, column in keys.items()}
        for row in seals.sealed(table, rows)
    ]
    if changes:
        same = (column == sql.bindparam(key) for key, column in keys.items())
        connection.execute(table.update().where(*same), changes)


def indexed(text: str) -> str:
    """What stands for a text in an index: a long or unprintable one goes by its hash."""
    if len(text) <= _INDEXED and text.isprintable():
        return text
    return f"\t{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()}"


def now() -> datetime:
    """Times in the catalog are UTC."""
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


def stamp(connection: Connection) -> int:
    """The count of writes so far, which puts commits in order."""
    return connection.scalar(sql.select(tables.header.c.stamp)) or 0

"""The connection to the catalog: its format, its transactions and its errors."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import DamageError, InputError, InvstoreError
from invstore.storage import tables

_LOCK_SECONDS = 600
_IN_LIST = 10_000  # SQLite takes at most 32,766 variables in a statement.


class Catalog:
    """A SQLite file, which the first write creates. Until then it reads as empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = _engine(str(path))
        self._current = False

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the catalog."""
        with self._translated():
            stored = self._check(create=False)
            with (self._engine if stored else _engine(":memory:")).begin() as connection:
                if not stored:
                    tables.metadata.create_all(connection)
                yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that waits for every other writer, and commits unless it raises."""
        with self._translated():
            self._check(create=True)
            with self._engine.begin() as connection:
                connection.execute(tables.writes.update().values(count=tables.writes.c.count + 1))
                yield connection

    def _check(self, create: bool) -> bool:
        """Whether there is a catalog, after bringing it to the current format."""
        if not self._current:
            found = self._format()
            if found is None and not create:
                return False
            if found != tables.FORMAT:
                from invstore.storage.migrations import upgrade

                self.path.parent.mkdir(parents=True, exist_ok=True)
                upgrade(self._engine)
            self._current = True
        return True

    def _format(self) -> str | None:
        if not self.path.exists():
            return None
        with self._engine.begin() as connection:
            names = sql.inspect(connection).get_table_names()
            if not names:
                return None
            if tables.FORMAT_TABLE not in names:
                raise InputError(f"{self.path} is a database, but not an invstore catalog.")
            version = sql.table(tables.FORMAT_TABLE, sql.column("version_num"))
            found = str(connection.scalar(sql.select(version)))
        if found > tables.FORMAT:
            raise InputError(
                f"{self.path} has format {found}, from a newer release of invstore; this one "
                f"reads formats up to {tables.FORMAT}. Upgrade invstore."
            )
        return found

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sql.exc.DatabaseError as error:
            code = getattr(error.orig, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_NOTADB:
                raise InputError(f"{self.path} is not an invstore catalog.") from None
            kind = DamageError if code == sqlite3.SQLITE_CORRUPT else InvstoreError
            raise kind(f"{self.path}: {error.orig}.") from error
        except OSError as error:
            raise InvstoreError(f"{error.filename or self.path}: {error.strerror}.") from error


def _engine(database: str) -> sql.Engine:
    # The driver's own transaction handling would leave reads and table changes outside BEGIN.
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=database),
        poolclass=sql.NullPool,
        connect_args={"isolation_level": None, "timeout": _LOCK_SECONDS},
    )

    @sql.event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A migration must lock before it reads, and must not cascade as it copies tables.
        migrating = connection.get_execution_options().get("migrating")
        connection.exec_driver_sql(f"PRAGMA foreign_keys = {'OFF' if migrating else 'ON'}")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if migrating else "BEGIN")

    return engine


def select_in(
    connection: Connection, query: sql.Select[Any], column: sql.Column[Any], keys: Sequence[Any]
) -> list[Any]:
    """The rows of the query whose column is among the keys, however many those are."""
    batches = (keys[start : start + _IN_LIST] for start in range(0, len(keys), _IN_LIST))
    return [row for batch in batches for row in connection.execute(query.where(column.in_(batch)))]


def insert(connection: Connection, table: sql.Table, **values: Any) -> int:
    """Adds one row, and returns its id."""
    return int(connection.scalars(table.insert().values(values).returning(table.c.id)).one())


def insert_all(connection: Connection, table: sql.Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def now() -> datetime:
    """Times in the catalog are UTC."""
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)

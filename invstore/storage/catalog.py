"""The connection to the catalog: its format, its transactions and its errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import DamageError, InputError, InvstoreError, masked
from invstore.storage import databases, tables

_CORRUPT = "is corrupt; restore it from a backup"
_COUNT_A_WRITE = tables.header.update().values(writes=tables.header.c.writes + 1)


class Catalog:
    """A SQLite file or a PostgreSQL database. It reads as empty until the first write."""

    def __init__(self, address: str | Path, read_only: bool = False) -> None:
        self._url, self.read_only = databases.url(address), read_only
        self.path = Path(self._url.database or "") if self._url.drivername == "sqlite" else None
        self._engine = databases.engine(self._url)
        self._current = False

    def __str__(self) -> str:
        return str(self.path or masked(self._url.render_as_string()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, (self._url.render_as_string(hide_password=False), self.read_only)

    @property
    def exists(self) -> bool:
        with self._translated():
            return self._check(create=False)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the catalog."""
        with self._translated():
            stored = self._check(create=False)
            with (self._engine if stored else databases.in_memory()).connect() as connection:
                if not stored:
                    tables.metadata.create_all(connection)
                yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that waits for every other writer, and commits unless it raises."""
        self.require_writable()
        with self._translated():
            self._check(create=True)
            with self._engine.execution_options(purpose="write").begin() as connection:
                connection.execute(_COUNT_A_WRITE)
                yield connection

    @contextmanager
    def rehearse(self) -> Iterator[Connection]:
        """A transaction whose writes are all undone. It creates no catalog."""
        with self.write() if self.exists else self.read() as connection:
            yield connection
            connection.rollback()

    def identity(self, connection: Connection) -> str:
        return databases.identity(connection, self.path)

    def require_sound(self) -> None:
        """Reads a SQLite file whole. A server looks after its own."""
        with self.read() as connection:
            if self.path and connection.scalar(sql.text("PRAGMA integrity_check(1)")) != "ok":
                raise DamageError(self, _CORRUPT)

    def require_writable(self) -> None:
        if self.read_only:
            raise InputError(f"{self} is open read-only.")

    def _check(self, create: bool) -> bool:
        """Whether there is a catalog, after bringing it to the current format."""
        absent = self.path is not None and not self.path.exists()
        if absent or not self._current:
            self._current, found = False, None if absent else self._format()
            if found is None and not create:
                return False
            if found != tables.FORMAT:
                from invstore.storage.migrations import upgrade

                self.require_writable()
                if self.path:
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                upgrade(self._engine)
            self._current = True
        return True

    def _format(self) -> str | None:
        with self._engine.connect() as connection:
            names = sql.inspect(connection).get_table_names()
            if not names:
                return None
            if tables.FORMAT_TABLE not in names:
                raise InputError(f"{self} is a database, but not an invstore catalog.")
            version = sql.table(tables.FORMAT_TABLE, sql.column("version_num"))
            found = str(connection.scalar(sql.select(version)))
        if found > tables.FORMAT:
            raise InputError(
                f"{self} has format {found}, from a newer release of invstore; this one "
                f"reads formats up to {tables.FORMAT}. Upgrade invstore."
            )
        return found

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sql.exc.DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_NOTADB:
                raise InputError(f"{self} is not an invstore catalog.") from None
            if code == sqlite3.SQLITE_CORRUPT:
                raise DamageError(self, _CORRUPT) from None
            # Without the cause: its frames hold the password.
            raise InvstoreError(f"{self}: {str(error.orig).splitlines()[0].rstrip('.')}.") from None
        except OSError as error:
            raise InvstoreError(f"{error.filename or self}: {error.strerror}.") from error

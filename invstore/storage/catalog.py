"""The connection to the catalog: its format, its transactions and its errors."""

import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import rmtree
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import (
    CorruptCatalogError,
    DamageError,
    InputError,
    InvstoreError,
    LockedError,
    masked,
)
from invstore.storage import databases, tables
from invstore.storage.addresses import Address, is_there
from invstore.storage.credentials import Guarded
from invstore.storage.seals import BrokenSealError
from invstore.storage.waiting import patiently

_COUNT_A_WRITE = tables.header.update().values(stamp=tables.header.c.stamp + 1)


class Catalog:
    """A SQLite file or a PostgreSQL database. It reads as empty until the first write.

    Reading never changes it. So one of an older format is read through a private copy in the
    current format, until a write migrates it.
    """

    def __init__(self, address: Address, read_only: bool = False) -> None:
        url = databases.url(address)
        self._url, self.read_only = url, read_only
        self.path = Path(url.database or "") if url.drivername == "sqlite" else None
        public = databases.without_password(url).render_as_string()
        self._address = self.path or Guarded("", url.render_as_string(hide_password=False), public)
        self._engine, self._is_current = databases.engine(url), False
        self._copies: dict[object, sql.Engine] = {}  # By the header that the catalog then had.

    def __str__(self) -> str:
        return str(self.path or masked(self._url.render_as_string()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, (self._address, self.read_only)

    @property
    def exists(self) -> bool:
        return self._format() is not None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the catalog."""
        found = self._format()
        if found is None:
            with databases.sqlite(":memory:").connect() as connection:
                tables.create(connection)
                yield connection
        else:
            engine = self._engine if found == tables.FORMAT else self._copy(found)
            with self._transaction(engine) as connection:
                yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that waits for every other writer, and commits unless it raises."""
        self.upgrade()
        with self._transaction(self._engine, "write") as connection:
            yield connection

    def upgrade(self) -> None:
        """Makes the catalog, or brings it to the current format, in one transaction."""
        self.require_writable()
        if self._format() != tables.FORMAT:
            patiently(self._migrate, LockedError)

    def identity(self, connection: Connection) -> str:
        return databases.identity(connection, self.path)

    def require_sound(self) -> None:
        with self._transaction(self._engine) as connection:
            if not databases.is_sound(connection):
                raise CorruptCatalogError(self, "is corrupt")

    def require_writable(self) -> None:
        if self.read_only:
            raise InputError(f"{self} is open read-only.")

    def _format(self) -> str | None:
        """None if there is no catalog yet."""
        with self._translated():
            if self.path and not is_there(self.path):
                self._is_current = False
                return None
        if self._is_current:
            return tables.FORMAT
        with self._transaction(self._engine) as connection:
            names = sql.inspect(connection).get_table_names()
            if not names:
                return None
            if tables.FORMAT_TABLE not in names:
                raise InputError(f"{self} is a database, but not an invstore catalog.")
            found = str(connection.scalar(tables.version.select()))
        if found not in tables.FORMATS:
            raise InputError(
                f"{self} has format {found}, from a newer release of invstore; this one "
                f"reads formats up to {tables.FORMAT}. Upgrade invstore."
            )
        self._is_current = found == tables.FORMAT
        return found

    def _migrate(self) -> None:
        with self._translated():
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction(self._engine, "migrate") as connection:
            if not sql.inspect(connection).get_table_names():
                tables.create(connection)
            else:
                from invstore.storage import migrations

                migrations.upgrade(connection)

    def _copy(self, form: str) -> sql.Engine:
        from invstore.storage import migrations

        with self._transaction(self._engine) as source:
            header = tuple(source.exec_driver_sql("SELECT * FROM header").one())
            if not (engine := self._copies.get(header)):
                folder = tempfile.mkdtemp(prefix="invstore-")
                engine = databases.sqlite(str(Path(folder, "catalog.db")))
                weakref.finalize(engine, rmtree, folder, ignore_errors=True)
                with self._transaction(engine, "migrate") as target:
                    migrations.copy(source, form, target)
                self._copies = {header: engine}
        return engine

    @contextmanager
    def _transaction(self, engine: sql.Engine, purpose: str | None = None) -> Iterator[Connection]:
        def begin() -> Connection:
            with self._translated(), ExitStack() as stack:
                connection = stack.enter_context(engine.connect())
                connection.execution_options(purpose=purpose).begin()
                if purpose == "write":
                    connection.execute(_COUNT_A_WRITE)
                stack.pop_all()
                return connection

        def commit() -> None:
            with self._translated():  # As plain SQL, which can be tried again while readers last.
                connection.exec_driver_sql("COMMIT")

        with self._translated(), patiently(begin, LockedError) as connection:
            yield connection
            if purpose:
                patiently(commit, LockedError)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sql.exc.DBAPIError, sqlite3.Error) as error:
            # Without the cause: its frames hold the password.
            raise databases.translated(getattr(error, "orig", error), str(self)) from None
        except UnicodeDecodeError:  # SQLite's complaint quotes a schema that is no longer text.
            raise CorruptCatalogError(self, "is corrupt") from None
        except BrokenSealError as error:
            raise DamageError(self, f"has a damaged row in its table of {error}") from None
        except OSError as error:
            raise InvstoreError(f"{error.filename or self}: {error.strerror}.") from error

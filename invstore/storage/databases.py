"""All that differs between SQLite and PostgreSQL: addresses, identities and transactions."""

import sqlite3
import weakref
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import InputError

_LOCK_SECONDS = 600
_CONNECT_SECONDS = "10"
_MIGRATION_LOCK = 0x696E7673  # Any number that all processes agree on.
_IDENTITY = """
    SELECT system_identifier, oid, 'header'::regclass::oid
    FROM pg_control_system(), pg_database WHERE datname = current_database()
"""


def url(address: str | Path) -> sql.URL:
    """The URL of a catalog, given as one or as a file. No complaint repeats the address."""
    if isinstance(address, Path) or not any(sign in address for sign in (":/", "@", "password=")):
        return sql.URL.create("sqlite", database=str(Path(address).expanduser().absolute()))
    try:
        parsed = sql.make_url(address)
    except sql.exc.ArgumentError, ValueError:
        parsed = sql.URL.create("none")
    backend = parsed.get_backend_name()
    if backend == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return url(Path(str(parsed.database)))
    if backend in ("postgresql", "postgres") and "@" not in f"{parsed.host}{parsed.database}":
        return parsed.set(drivername="postgresql")
    raise InputError(
        "the catalog must be a file, or a URL such as postgresql://user:password@host/database. "
        "In a password, write @ as %40."
    )


def engine(address: sql.URL) -> sql.Engine:
    """Its transactions read, unless their option `purpose` is "write" or "migrate"."""
    if address.drivername == "sqlite":
        return _sqlite(str(address.database))
    return _postgresql(address)


def identity(connection: Connection, file: Path | None) -> str:
    """What tells a database from a copy of it, under whatever address either is reached."""
    if file:
        return str(file.stat().st_ino)  # Without the device, which each machine numbers its way.
    return ".".join(map(str, connection.exec_driver_sql(_IDENTITY).one()))


def in_memory() -> sql.Engine:
    return _sqlite(":memory:")


def _sqlite(file: str) -> sql.Engine:
    def connect() -> sqlite3.Connection:
        # The driver's own transaction handling would leave reads and table changes outside BEGIN.
        connection = sqlite3.connect(file, timeout=_LOCK_SECONDS, isolation_level=None)
        # The list of a large experiment's configurations would otherwise spill into a file.
        connection.execute("PRAGMA temp_store = MEMORY")
        return connection

    # No pool, so that the file may be moved or replaced between transactions.
    made = sql.create_engine("sqlite://", creator=connect, poolclass=sql.NullPool)

    @sql.event.listens_for(made, "begin")
    def begin(connection: Connection) -> None:
        purpose = connection.get_execution_options().get("purpose")
        # Not while migrating, where a delete must not cascade as tables are copied.
        if purpose == "write":
            connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if purpose else "BEGIN")

    return made


def _postgresql(address: sql.URL) -> sql.Engine:
    full = address.set(drivername="postgresql+psycopg")
    full = full.update_query_dict({"connect_timeout": _CONNECT_SECONDS, **full.query})
    try:
        # A plan that was prepared while the tables were small would stay as they grow.
        options = {"prepare_threshold": None}
        made = sql.create_engine(full, pool_size=1, pool_pre_ping=True, connect_args=options)
    except ImportError:
        raise InputError("PostgreSQL needs the postgres extra: pip install '.[postgres]'") from None

    @sql.event.listens_for(made, "begin")
    def begin(connection: Connection) -> None:
        purpose = connection.get_execution_options().get("purpose")
        # A writer must see what was committed while it waited for its turn.
        level = "READ COMMITTED" if purpose else "REPEATABLE READ READ ONLY"
        connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL {level}")
        if purpose == "migrate":
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    weakref.finalize(made, made.pool.dispose)
    return made

"""All that differs between SQLite and PostgreSQL: addresses, transactions and errors."""

import json
import re
import sqlite3
import weakref
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import CorruptCatalogError, InputError, InvstoreError, LockedError, OutageError
from invstore.storage.addresses import Address, local

# The database waits this long for a lock. A longer wait is Python's, which Ctrl-C can end.
_LOCK_MILLISECONDS = 250
# A connection that has gone silent is given up, rather than waited on for hours.
_CONNECTION = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_WRITING = f"""
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = {_LOCK_MILLISECONDS};
    SET LOCAL idle_in_transaction_session_timeout = '5min'
"""
_READING = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
_MIGRATION_LOCK = 0x696E7673  # Any number that all processes agree on.
_IDENTITY = """
    SELECT system_identifier, oid, 'header'::regclass::oid
    FROM pg_control_system(), pg_database WHERE datname = current_database()
"""
# PostgreSQL's states for a lost connection, a deadlock, a lack of resources, a shutdown, and a
# writer that was turned out because it stalled.
_PASSING = ("08", "40", "53", "57P", "25P03")


def url(address: Address) -> sql.URL:
    """The URL of a catalog, given as one or as a file. No complaint repeats the address."""
    has_password = isinstance(address, str) and re.search(r"^[^/\\:]{2,}:.*@|password=", address)
    if not has_password and (path := local(address)):
        return sql.URL.create("sqlite", database=str(path))
    try:
        parsed = sql.make_url(str(address))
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


def without_password(address: sql.URL) -> sql.URL:
    query = {name: value for name, value in address.query.items() if "password" not in name}
    return address._replace(password=None).set(query=query)


def engine(address: sql.URL) -> sql.Engine:
    """Its transactions read, unless their option `purpose` is "write" or "migrate"."""
    if address.drivername == "sqlite":
        return sqlite(str(address.database))
    return _postgresql(address)


def identity(connection: Connection, file: Path | None) -> str:
    """What tells a database from a copy of it, under whatever address either is reached."""
    if file:
        return str(file.stat().st_ino)  # Without the device, which each machine numbers its way.
    return ".".join(map(str, connection.exec_driver_sql(_IDENTITY).one()))


def is_sound(connection: Connection) -> bool:
    """Reads the pages and the indexes of a SQLite file whole. A server looks after its own."""
    if connection.dialect.name != "sqlite":
        return True
    pages = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()
    return pages == "ok" and not connection.exec_driver_sql("PRAGMA foreign_key_check").first()


def translated(error: BaseException, catalog: str) -> InvstoreError:
    """What a driver's error means."""
    code, state = getattr(error, "sqlite_errorcode", 0) & 0xFF, getattr(error, "sqlstate", "")
    reason = f"{catalog}: {str(error).partition('\n')[0].rstrip('.')}."
    if code == sqlite3.SQLITE_NOTADB:
        return InputError(f"{catalog} is not an invstore catalog.")
    if code == sqlite3.SQLITE_CORRUPT or "decode to UTF-8" in reason:
        return CorruptCatalogError(catalog, "is corrupt")
    if code == sqlite3.SQLITE_BUSY or state == "55P03":
        return LockedError(f"{catalog} is locked by another process.")
    # An error of the connection has no state, since it never reached the server.
    is_lost = state is None and type(error).__name__ in (
        "OperationalError",
        "InterfaceError",
        "ConnectionTimeout",
    )
    return (
        OutageError(reason) if is_lost or str(state).startswith(_PASSING) else InvstoreError(reason)
    )


def _json(value: object) -> str:
    """JSON has no word for infinity, but a number this large is read as that."""
    text = json.dumps(value)
    if "Infinity" not in text:
        return text
    return re.sub(r'("(?:[^"\\]|\\.)*")|Infinity', lambda found: found[1] or "1e999", text)


def sqlite(file: str) -> sql.Engine:
    def connect() -> sqlite3.Connection:
        # The driver's own transaction handling would leave reads and table changes outside BEGIN.
        connection = sqlite3.connect(file, timeout=_LOCK_MILLISECONDS / 1000, isolation_level=None)
        # The list of a large experiment's configurations would otherwise spill into a file.
        connection.execute("PRAGMA temp_store = MEMORY")
        return connection

    # No pool, so that the file may be moved or replaced between transactions.
    made = sql.create_engine(
        "sqlite://", creator=connect, poolclass=sql.NullPool, json_serializer=_json
    )

    @sql.event.listens_for(made, "begin")
    def begin(connection: Connection) -> None:
        """Takes its lock at once, so that nothing else but COMMIT has to wait for one."""
        purpose = connection.get_execution_options().get("purpose")
        steps = ["BEGIN", "PRAGMA schema_version"]
        if purpose:
            # On macOS only a full sync reaches the disk. Foreign keys are off while migrating,
            # where a delete must not cascade as tables are copied.
            pragmas = [
                "fullfsync = ON",
                "cache_spill = OFF",
                f"foreign_keys = {purpose == 'write'}",
            ]
            steps = [*(f"PRAGMA {pragma}" for pragma in pragmas), "BEGIN IMMEDIATE"]
        for step in steps:
            connection.exec_driver_sql(step).close()

    return made


def _postgresql(address: sql.URL) -> sql.Engine:
    full = address.set(drivername="postgresql+psycopg")
    full = full.update_query_dict({**_CONNECTION, **full.query})
    try:
        # A plan that was prepared while the tables were small would stay as they grow.
        options = {"prepare_threshold": None}
        made = sql.create_engine(
            full, pool_size=1, pool_pre_ping=True, connect_args=options, json_serializer=_json
        )
    except ImportError:
        raise InputError("PostgreSQL needs the postgres extra: pip install '.[postgres]'") from None

    @sql.event.listens_for(made, "begin")
    def begin(connection: Connection) -> None:
        """A writer sees what was committed while it waited, and loses its turn if it stalls."""
        purpose = connection.get_execution_options().get("purpose")
        connection.exec_driver_sql(_WRITING if purpose else _READING)
        if purpose == "migrate":
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    weakref.finalize(made, made.pool.dispose)
    return made

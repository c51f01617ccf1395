"""Alembic migrations of the catalog."""

import threading
from pathlib import Path

import sqlalchemy as sql
from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

from invstore.storage import tables
from invstore.storage.statements import reading

_LOCK = threading.Lock()  # Alembic keeps the running migration in module globals.


def upgrade(connection: Connection, to: str = tables.FORMAT) -> None:
    """Brings a catalog, or an empty database, to that format within the transaction."""
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    config.attributes["connection"] = connection
    with _LOCK:
        command.upgrade(config, to)


def copy(source: Connection, form: str, target: Connection) -> None:
    """Fills an empty database with a catalog of an older format, in the current one."""
    upgrade(target, form)
    old = sql.MetaData()
    old.reflect(target, only=lambda name, _: name != tables.FORMAT_TABLE)
    for table in old.sorted_tables:
        target.execute(table.delete())
        with reading(table):
            for rows in source.execute(table.select()).partitions(10_000):
                target.execute(table.insert(), [row._asdict() for row in rows])
    upgrade(target)

"""Alembic migrations of the catalog."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Engine

_LOCK = threading.Lock()  # Alembic keeps the running migration in module globals.


def upgrade(engine: Engine) -> None:
    """Brings a catalog, or an empty database, to the current format in one transaction."""
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _LOCK, engine.execution_options(purpose="migrate").begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")

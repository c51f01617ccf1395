"""A catalog together with its files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import InputError, masked
from invstore.storage import files, ownership, segments, tables
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files

Address = str | os.PathLike[str]

_RECORDED = sql.select(tables.header.c.results)


class Site:
    """The catalog remembers where the files are, so that they need to be named only once."""

    def __init__(
        self,
        path: Address,
        catalog: Address | None = None,
        results: Address | None = None,
        options: Mapping[str, Any] | None = None,
        read_only: bool = False,
    ) -> None:
        if "://" in str(path):
            if catalog is None:
                raise InputError(
                    f"{masked(str(path))} is a URL, and a store is a folder. Give the URL as the "
                    "store's catalog or as its results."
                )
            path, results = ".", results or f"{str(path).rstrip('/')}/results"
        self.path, self._options = Path(path).expanduser().absolute(), dict(options or {})
        if self.path.is_file():
            raise InputError(f"{path} is a file. A store is the folder that holds catalog.db.")
        self.catalog = Catalog(
            os.fspath(catalog) if catalog else self.path / "catalog.db", read_only
        )
        self._given = files.at(os.fspath(results), self._options) if results else None
        self._usual = files.Folder(self.path / "results")

    def files(self, connection: Connection) -> Files:
        """Refuses a place that lacks the results, where they would all seem to be lost."""
        recorded, named = connection.scalar(_RECORDED), self._given or self._usual
        if self._record(named) == recorded:
            return named
        newest = [segments.folder(s.name) for s in segments.used(connection, newest=5).values()]
        with named.translated(""):
            if any(map(named.exists, newest)):
                return named
        if recorded and not self._given:
            return files.at(recorded, self._options)
        if newest:
            raise InputError(
                f"{named.address()} does not hold the results of {self.catalog}, which were last "
                f"at {recorded or 'results/ beside it'}. Copy them there first."
            )
        return named

    def mounted(self, connection: Connection) -> Files:
        """As `files`, but also refuses a place that held results and is not there."""
        found = self.files(connection)
        with found.translated(""):
            is_absent = not found.exists("")
        if is_absent and segments.used(connection, newest=1):
            raise InputError(
                f"{found.address()} is not there. Mount it, or name the place that the results "
                "have moved to. If they are lost for good, make that folder and repair the store."
            )
        return found

    def claim(self, connection: Connection) -> Files:
        """The files, for a transaction that goes on to change them. Each side notes the other."""
        found = self.mounted(connection)
        ownership.claim(connection, self.catalog, found)
        connection.execute(tables.header.update().values(results=self._record(found)))
        return found

    def _record(self, found: Files) -> str | None:
        """None if the files are in one folder with the catalog, and so move when it does."""
        is_beside = self.catalog.path and found.address() == self.catalog.path.parent / "results"
        return None if is_beside else str(found.address())

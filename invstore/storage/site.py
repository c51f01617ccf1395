"""A catalog together with its files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import InputError, masked
from invstore.storage import files, marks, ownership, segments, tables
from invstore.storage.addresses import Address, local
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files
from invstore.storage.marks import Note
from invstore.storage.ownership import Claim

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
        if not (folder := local(path)):
            if catalog is None:
                raise InputError(
                    f"{masked(str(path))} is a URL, and a store is a folder. Give the URL as the "
                    "store's catalog or as its results."
                )
            folder, results = Path.cwd(), results or f"{str(path).rstrip('/')}/results"
        if folder.is_file():
            raise InputError(f"{path} is a file. A store is the folder that holds catalog.db.")
        self.path, self.catalog = folder, Catalog(catalog or folder / "catalog.db", read_only)
        self._options = files.guarded(str(self.catalog), options or {})
        self._given = self._at(results) if results else None
        self._usual = files.Folder(folder / "results")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _options=files.guarded(str(state["catalog"]), state["_options"]))

    def files(self, connection: Connection) -> Files:
        """Where the results are: at the place that was named, if they have moved there."""
        recorded, named = connection.scalar(_RECORDED), self._given or self._usual
        if self._record(named) == recorded:
            return named
        newest = [segments.folder(s.name) for s in segments.used(connection, newest=5).values()]
        with named.translated(""):
            if any(map(named.exists, newest)):
                return named
        if recorded and not self._given:
            return self._at(recorded)
        if newest:
            raise InputError(
                f"{named.address()} does not hold the results of {self.catalog}, which were last "
                f"at {recorded or 'results/ beside it'}. Copy them there first."
            )
        return named

    def mounted(self, connection: Connection) -> Files:
        """As `files`, but refuses a place that lacks the results, where all would seem lost."""
        return self._examined(connection)[0]

    def owned(self, connection: Connection) -> Claim:
        """As `mounted`, but also refuses results that are another catalog's. It writes no note."""
        self.catalog.require_writable()
        found, owner = self._examined(connection)
        claim = Claim(self.catalog, found)
        ownership.note_for(connection, claim, owner, self._at)
        return claim

    def claim(self, connection: Connection) -> Claim:
        """As `owned`, for a transaction that goes on to change them. Each side notes the other."""
        return self._claim(connection, *self._examined(connection))

    def start_anew(self, connection: Connection) -> Claim:
        """Claims a place that lacks the results."""
        found = self._given or self.files(connection)
        owner = marks.read(found)
        if marks.holds_results(connection, found, owner, is_new=False):
            raise InputError(
                f"{found.address()} holds the results of {self.catalog}, so there is nothing to "
                "abandon. To look for damage, use the command verify."
            )
        return self._claim(connection, found, owner)

    def _examined(self, connection: Connection) -> tuple[Files, Note | None]:
        found = self.files(connection)
        owner, is_new = marks.read(found), self._record(found) != connection.scalar(_RECORDED)
        if not marks.holds_results(connection, found, owner, is_new):
            raise marks.missing(found, self.catalog)
        return found, owner

    def _claim(self, connection: Connection, found: Files, owner: Note | None) -> Claim:
        claim = Claim(self.catalog, found)
        note = ownership.note_for(connection, claim, owner, self._at)
        marks.write(found, note)
        noted = {"results": self._record(found), "mark": note.mark}
        connection.execute(tables.header.update().values(noted))
        return claim

    def _at(self, address: Address) -> Files:
        return files.at(address, self._options.whole)

    def _record(self, found: Files) -> str | None:
        """None if the files are in one folder with the catalog, and so move when it does."""
        is_beside = self.catalog.path and found.address() == self.catalog.path.parent / "results"
        return None if is_beside else str(found.address())

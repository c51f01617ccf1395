"""Looks after a store. `Runner` extends it with the engine, and `Store` that with xarray."""

import os
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from invstore.declaration.listing import listing
from invstore.errors import InputError, NotFoundError
from invstore.storage import (
    collection,
    history,
    merging,
    publishing,
    removal,
    renaming,
    revisions,
    snapshot,
    verification,
)
from invstore.storage.addresses import Address
from invstore.storage.collection import Collected
from invstore.storage.merging.report import Merged
from invstore.storage.revisions import Revision
from invstore.storage.site import Site
from invstore.storage.snapshot import Snapshot
from invstore.storage.verification import Damage

Records = list[dict[str, Any]]


class Keeper:
    def __init__(
        self,
        path: Address = ".",
        *,
        catalog: Address | None = None,
        results: Address | None = None,
        storage_options: Mapping[str, Any] | None = None,
        read_only: bool = False,
    ) -> None:
        """`path` is a folder with `catalog.db` and `results/`, both made when first needed.

        `catalog` names another file or a PostgreSQL URL, and `results` another folder or an
        fsspec URL, to which `storage_options` apply. The catalog remembers where its results are.
        """
        self._site = Site(path, catalog, results, storage_options, read_only)
        self.path, self._catalog = self._site.path, self._site.catalog

    @property
    def catalog(self) -> str:
        """Where the catalog is, without a password."""
        return str(self._catalog)

    def progress(self, name: str | None = None, revision: int | None = None) -> Records:
        """The counts of cells of this experiment, or of each."""
        records = []
        with self._catalog.read() as connection:
            for own in revisions.names(connection) if name is None else [name]:
                found = revisions.find(connection, own, revision)
                state = snapshot.take(connection, found)
                records.append(
                    {"name": own, "revision": found.revision}
                    | {"configurations": state.distinct.size, **state.counts._asdict()}
                    | {"description": found.declaration.get("description", "")}
                )
        return records

    def obstacles(self, name: str, revision: int | None = None) -> tuple[Records, list[str]]:
        """The experiment's failures, and the reasons for which cells are not applicable."""
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            state = snapshot.take(connection, found)
            said = {own["reason"] for own in history.failures(connection, state, is_unmet=True)}
            return history.failures(connection, state), [
                *history.unmet(connection, found),
                *sorted(said),
            ]

    def remarks(self, name: str, revision: int | None = None) -> tuple[Records, Records]:
        """The warnings of the experiment's cells, and the cells for which a run is waiting."""
        with self._catalog.read() as connection:
            state = snapshot.take(connection, revisions.find(connection, name, revision))
            return history.warnings(connection, state), history.stragglers(connection, state)

    def log(self) -> Records:
        """The runs that had cells to compute, with their provenance."""
        with self._catalog.read() as connection:
            return history.runs(connection)

    def remove(self, name: str) -> None:
        """Removes an experiment with all its revisions.

        Nothing is deleted until `gc` finds the grace period over. Until then, `restore` undoes it.
        """
        with self._catalog.read() as connection:
            revisions.find(connection, name)
        with self._catalog.write() as connection:
            removal.remove(connection, name)

    def restore(self, name: str) -> None:
        """Brings back a removed experiment with its revisions, its code and its cells."""
        with self._catalog.read() as connection:
            removal.require_restorable(connection, name)
        with self._catalog.write() as connection:
            removal.restore(connection, name)

    def removed(self) -> list[str]:
        """The experiments that `restore` can bring back."""
        with self._catalog.read() as connection:
            return revisions.names(connection, removed=True)

    def merge(
        self, other: Keeper | Address, *, results: Address | None = None, quiet: bool = False
    ) -> Merged:
        """Brings in the experiments, runs and cells of a store, its folder or its catalog.

        It only reads the other. Where the two disagree it keeps both, and mixes nothing. What it
        returns is also printed, unless it is `quiet`. `results` says where those of a folder or a
        catalog are, if they have moved.
        """
        if not isinstance(other, Keeper | str | os.PathLike):
            raise InputError(
                f"give a Store, its folder or its catalog, not {type(other).__name__}."
            )
        source = other._site if isinstance(other, Keeper) else merging.site_at(other, results)
        merged = merging.merge(self._site, source)
        if not quiet:
            print(merged)
        return merged

    def rename(self, old: str, new: str) -> None:
        """Gives an experiment another name, with all its revisions and cells.

        Its published cubes stay where they are, and count as superseded.
        """
        with self._catalog.read() as connection:
            renaming.require_possible(connection, old, new)
        with self._catalog.write() as connection:
            renaming.rename(connection, old, new)

    def source(self, name: str, revision: int | None = None) -> str:
        """The text of the experiment's own code, as it was stored. None of it is run."""
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            return listing(revisions.attached(connection, found))

    def publish(self, name: str, revision: int | None = None) -> Path | str:
        """Where the revision's cube is, as it stands now. It is written unless it exists."""
        return publishing.publish(self._site, *self._snapshot(name, revision))

    def verify(self, repair: bool = False) -> list[Damage]:
        """Reads everything, and lists what is damaged. `repair` drops it for a run to restore."""
        self._require_catalog()
        return verification.verify(self._site, repair)

    def abandon(self) -> int:
        """Gives up results that are lost for good, so that runs may fill their place anew.

        Returns the count of cells that were forgotten. It refuses if the results are there.
        """
        self._require_catalog()
        return verification.abandon(self._site)

    def gc(self, grace: float | timedelta = 7, published: bool = False) -> Collected:
        """Compacts segments, and deletes what has been unused for `grace` days.

        That includes superseded cubes that can be published again. With `published` it includes
        the other superseded ones too, such as those of removed experiments.
        """
        days = grace / timedelta(days=1) if isinstance(grace, timedelta) else grace
        if not (isinstance(days, int | float) and 0 <= days <= 36_500):
            raise InputError(f"grace must be a number of days from 0 to 36,500, not {grace!r}.")
        self._require_catalog()
        return collection.collect(self._site, timedelta(days=days), published)

    def _require_catalog(self) -> None:
        """A mistyped path must not pass for a store in good order."""
        if not self._catalog.exists:
            raise NotFoundError(f"there is no catalog at {self._catalog}.")

    def _snapshot(self, name: str, revision: int | None = None) -> tuple[Revision, Snapshot]:
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            return found, snapshot.take(connection, found)

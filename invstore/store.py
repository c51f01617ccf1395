"""The facade that users hold.

The engine, xarray and pandas are slow to import. So each method imports what it needs, and a
command pays only for what it does.
"""

# As text, so that a notebook can show a signature whose types are not imported.
from __future__ import annotations

import html
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from invstore.storage.snapshot import Counts
from invstore.storage.verification import Damage

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from distributed import Client

    from invstore.declaration.reading import Source
    from invstore.inference.posterior import Posterior
    from invstore.runs.running import Done, Plan
    from invstore.storage.cube import Cube

type Records = list[dict[str, Any]]


class Store:
    """Experiments and their results: by default a folder with `catalog.db` and `results/`."""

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

    def __repr__(self) -> str:
        usual = self._catalog.path == self.path / "catalog.db"
        return f"Store({str(self.path)!r}{'' if usual else f', catalog={self.catalog!r}'})"

    def _repr_html_(self) -> str:
        table = self.experiments()
        counts = dict.fromkeys(["configurations", *Counts._fields], "{:,}".format)
        shown = table.to_html(index=False, border=0, formatters=counts)
        body = "<p>No experiments yet.</p>" if table.empty else shown
        return f"<div><p><code>{html.escape(repr(self))}</code></p>{body}</div>"

    def declare(self, source: Source) -> Revision:
        """Stores a dict, a file or a shipped study as rows. A changed text is a new revision."""
        from invstore.runs import running

        return running.declare(self._site, source)

    def run(
        self,
        source: Source,
        *,
        client: Client | None = None,
        workers: int | None = None,
        progress: bool | None = None,
        timeout: float | None = None,
        keep: bool = False,
    ) -> Done:
        """Computes the missing cells of a declared name, or of anything that `declare` takes.

        It uses the `distributed` client if given, or else that many local workers, by default
        all cores. A cell that raises, or takes more than `timeout` seconds, fails alone, and the
        next run tries it again. With `keep`, stored cells outlive an edit of your own code or
        data, provided that those which are checked come out the same.
        """
        from invstore.runs import running

        return running.run(
            self._site,
            source,
            client=client,
            workers=workers,
            progress=progress,
            timeout=timeout,
            keep=keep,
        )

    def plan(
        self, source: Source, *, client: Client | None = None, workers: int | None = None
    ) -> Plan:
        """What `run` would do. It times a sample of cells for a few seconds, and stores nothing."""
        from invstore.runs import running

        return running.plan(self._site, source, client, workers)

    def declaration(self, name: str, revision: int | None = None) -> dict[str, Any]:
        """The experiment's declaration, with its arrays in full.

        Given a revision, it runs that revision's own code. Otherwise it follows edits of the files.
        """
        from invstore.runs import sources

        return sources.declaration(self._site, name, revision)

    def configuration(
        self, name: str, /, revision: int | None = None, **labels: Any
    ) -> tuple[dict[str, Any], int]:
        """The plain parameters and the n that an engine gets at these labels of an experiment.

        A dimension that has only one label may be left out.
        """
        from invstore.runs import sources

        return sources.configuration(self._site, name, revision, labels)

    def open(self, name: str, revision: int | None = None) -> xr.Dataset:
        """The experiment's cube as it stands now, lazily. By default its newest revision."""
        from invstore.storage.cube import cube_of

        found, state = snapshot.named(self._catalog, name, revision)
        with self._catalog.read() as connection:
            files = self._site.files(connection)
        return _dataset(cube_of(found, state, self._catalog, files))

    def query(self, /, *conditions: str, **keywords: Any) -> xr.Dataset:
        """The cells of all experiments that meet every filter, lazily, over (configuration, seed).

        A keyword is a parameter, `experiment`, `revision`, `label` or `seed`. It takes a value, a
        list, or a slice that includes both ends. A condition is text such as "n>1e6".
        """
        from invstore.declaration import filters
        from invstore.declaration.grid import parameter_names
        from invstore.storage.query import query

        return _dataset(query(self._site, filters.read(conditions, keywords), parameter_names))

    def replay(
        self, name: str, /, *, seed: int = 0, revision: int | None = None, **labels: Any
    ) -> Posterior:
        """One cell's whole posterior, computed again, with the numbers that a run stores.

        `labels` pick the configuration, as in `sel`. A dimension with one label may be left out.
        """
        from invstore.inference.replay import replay

        plain, n = self.configuration(name, revision, **labels)
        return replay(plain, n, seed, labels)

    def report(self, name: str, path: str | os.PathLike[str], metric: str | None = None) -> None:
        """Writes one self-contained HTML page with verdicts, plots, failures and provenance."""
        from invstore.analysis.report import report  # Matplotlib takes a while to import.

        (counts,), (failures, unmet) = self.progress(name), self.obstacles(name)
        report(self.open(name), path, metric, counts=counts, failures=failures, unmet=unmet)

    def assumptions(self, source: Source) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
        """The labels of each setting, and what `check` finds there. Nothing is stored."""
        from invstore.declaration.checking import tables
        from invstore.runs import sources

        return tables(sources.resolve(self._site, source)({}))

    def check(self, source: Source) -> pd.DataFrame:
        """For each setting of anything that `run` takes: what the paper needs, and if it holds."""
        rows = [labels | row for labels, table in self.assumptions(source) for row in table]
        return _frame(rows).astype({"measured": float, "slope": float, "holds": "boolean"})

    def experiments(self) -> pd.DataFrame:
        """A row for each experiment, with the counts of its newest revision."""
        columns = ["name", "revision", "configurations", *Counts._fields, "description"]
        return _frame(self.progress(), columns)

    def revisions(self, name: str) -> pd.DataFrame:
        """A row for each revision of the experiment, with its declaration."""
        with self._catalog.read() as connection:
            revisions.find(connection, name)
            return _frame(history.revisions_of(connection, name))

    def runs(self) -> pd.DataFrame:
        """A row for each run that had cells to compute, with its provenance."""
        return _frame(self.log(), history.RUN_COLUMNS)

    def timings(self, name: str, revision: int | None = None) -> pd.DataFrame:
        """For each configuration and each run, the cells that it computed and their seconds."""
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            layout = revisions.layout(connection, found)
            rows = history.timings(connection, found, layout)
        return _frame(rows, [*layout.dimensions, "run", "cells", "seconds"])

    def failures(self, name: str | None = None) -> pd.DataFrame:
        """A row for each stretch of seeds that failed, in this experiment or in any."""
        return self._stretches(name, lambda own: self.obstacles(own)[0], "reason", "traceback")

    def warnings(self, name: str | None = None) -> pd.DataFrame:
        """A row for each warning of each stretch of seeds, in this experiment or in any."""
        return self._stretches(name, lambda own: self.remarks(own)[0], "warning")

    def _stretches(
        self, name: str | None, find: Callable[[str], Records], *facts: str
    ) -> pd.DataFrame:
        with self._catalog.read() as connection:
            names = revisions.names(connection) if name is None else [name]
        rows = [{"name": own} | row for own in names for row in find(own)]
        usual = ["name", "prior", "beta", "n", "first_seed", "cells", *facts]
        return _frame(rows, () if rows else usual)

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
        self, other: Store | Address, *, results: Address | None = None, quiet: bool = False
    ) -> Merged:
        """Brings in the experiments, runs and cells of a store, its folder or its catalog.

        It only reads the other. Where the two disagree it keeps both, and mixes nothing. What it
        returns is also printed, unless it is `quiet`. `results` says where those of a folder or a
        catalog are, if they have moved.
        """
        if not isinstance(other, Store | str | os.PathLike):
            raise InputError(
                f"give a Store, its folder or its catalog, not {type(other).__name__}."
            )
        source = other._site if isinstance(other, Store) else merging.site_at(other, results)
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
        return publishing.publish(self._site, *snapshot.named(self._catalog, name, revision))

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


def _dataset(cube: Cube) -> xr.Dataset:
    import invstore.analysis  # noqa: F401 - registers the accessor.
    from invstore.storage import lazy

    return lazy.dataset(cube)


def _frame(rows: Records, columns: Sequence[str] = ()) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows, columns=list(columns) or None)

"""Declares and runs experiments. Unlike `Store`, which extends it, it never imports xarray."""

__lazy_modules__ = ["zarr"]

import os
import platform
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from dask.system import CPU_COUNT
from sqlalchemy import Connection

from invstore.declaration import edits
from invstore.declaration.experiment import Experiment, parse
from invstore.declaration.grid import expand
from invstore.declaration.identity import current_identity
from invstore.declaration.library import Library
from invstore.declaration.reading import Source, nearby
from invstore.declaration.versions import versions
from invstore.engine.solver import Engine
from invstore.errors import InputError, suggestion
from invstore.execution.backlog import Backlog
from invstore.execution.blocks import Kit
from invstore.execution.driver import execute
from invstore.execution.estimate import estimate
from invstore.execution.own import OwnEngine
from invstore.execution.progress import progress_bar
from invstore.keeper import Keeper
from invstore.storage import configurations, history, publishing, revisions, snapshot
from invstore.storage.commits import Run
from invstore.storage.outcomes import Configuration
from invstore.storage.revisions import Revision
from invstore.storage.snapshot import Snapshot
from invstore.storage.waiting import patiently

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, kw_only=True)
class Done:
    """What a run did, in distinct cells, and where the published cube is."""

    name: str
    revision: int
    computed: int
    reused: int
    failed: int
    not_applicable: int
    path: Path | str  # A URL, on object storage.


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a run would do, in distinct cells, and about how long its workers would compute."""

    name: str
    revision: int
    to_compute: int
    reused: int
    not_applicable: int
    core_seconds: float
    workers: int
    seconds: float


class Runner(Keeper):
    def declare(self, source: Source) -> Revision:
        """Stores a dict, a file or a shipped study as rows. A changed text is a new revision."""
        return self._declare(parse(source, self._fetch))

    def run(
        self,
        source: Source,
        *,
        client: Client | None = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> Done:
        """Computes the missing cells of a declared name, or of anything that `declare` takes.

        It uses the `distributed` client if given, or else that many local workers, by default
        all cores. A cell that fails does not raise, and the next run tries it again.
        """
        _check_workers(client, workers)
        experiment = self._resolve(source)
        revision = self._declare(experiment)
        with self._catalog.read() as connection:
            state = snapshot.take(connection, revision)
            backlog = _backlog(state, partial(configurations.with_ids, connection))
            kit = _kit(revisions.attached(connection, revision), experiment) if backlog else None
        if not kit:
            return self._conclude(revision, state, 0)
        libraries = {"python": platform.python_version(), "zarr": zarr.__version__}
        run = Run(self._site, revision, versions() | libraries, state.stamp)
        try:
            with progress_bar(revision.name, backlog.cells, progress) as advance:
                execute(backlog, kit, run, advance, client, workers)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Finished cells are kept. Run {revision.name} again to go on.")
            raise
        computed = run.finish()
        _, state = patiently(partial(self._snapshot, revision.name, revision.revision))
        return patiently(partial(self._conclude, revision, state, computed))

    def plan(
        self, source: Source, *, client: Client | None = None, workers: int | None = None
    ) -> Plan:
        """What `run` would do. It times a sample of cells for a few seconds, and stores nothing."""
        _check_workers(client, workers)
        experiment = self._resolve(source)
        grid = None if self._current(experiment) else expand(experiment)
        with self._catalog.read() as connection:
            number = revisions.number_for(
                connection, experiment.packed[0], experiment.fingerprint, grid
            )
            if grid:
                state, members = snapshot.foresee(connection, grid)
                backlog, attached = _backlog(state, lambda _: members), grid.attachments
            else:
                revision = revisions.find(connection, experiment.name)
                state = snapshot.take(connection, revision)
                backlog = _backlog(state, partial(configurations.with_ids, connection))
                attached = revisions.attached(connection, revision)
            known = history.costs(connection, state.distinct.tolist())
        seconds = estimate(backlog, _kit(attached, experiment), known, client)
        cores = max(1, sum(client.nthreads().values())) if client else int(workers or CPU_COUNT)
        return Plan(
            name=experiment.name,
            revision=number,
            to_compute=backlog.cells,
            reused=state.counts.done,
            not_applicable=state.counts.not_applicable,
            core_seconds=seconds,
            workers=cores,
            seconds=seconds / max(1, min(cores, backlog.cells)),
        )

    def assumptions(self, source: Source) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
        """The labels of each setting, and what `check` finds there. Nothing is stored."""
        from invstore.declaration.checking import tables

        return tables(self._resolve(source))

    def declaration(self, name: str, revision: int | None = None) -> dict[str, Any]:
        """The experiment's declaration, with its arrays in full."""
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            return dict(_library(connection, found).unpack(found.declaration))

    def configuration(
        self, name: str, /, revision: int | None = None, **labels: Any
    ) -> tuple[dict[str, Any], int]:
        """The plain parameters and the n that an engine gets at these labels of an experiment.

        A dimension that has only one label may be left out.
        """
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            position = revisions.layout(connection, found).position(labels)
            chosen, identity = configurations.at(connection, found.id, position)
            library = _library(connection, found)
        if identity != current_identity(library.with_parts(chosen.setting)):
            raise InputError(
                f"this cell of {name} has the numerics of another release of invstore or of NumPy, "
                f"so a replay would not match it. Run {name} again, or install those releases."
            )
        return library.setting(chosen.setting), chosen.n

    def _declare(self, experiment: Experiment) -> Revision:
        if current := self._current(experiment):
            return current
        self._catalog.require_writable()
        grid, origin = expand(experiment), edits.origin(experiment, self.path)
        with self._catalog.write() as connection:
            self._site.claim(connection)
            added = revisions.add(
                connection, experiment.packed[0], experiment.fingerprint, grid, origin
            )
            publishing.retire(connection, added.name)  # It may be a removed one, with its cube.
        return added

    def _conclude(self, revision: Revision, state: Snapshot, computed: int) -> Done:
        counts = state.counts
        return Done(
            name=revision.name,
            revision=revision.revision,
            computed=computed,
            reused=max(0, counts.done - computed),
            failed=counts.failed,
            not_applicable=counts.not_applicable,
            path=publishing.publish(self._site, revision, state),
        )

    def _fetch(self, digest: str) -> bytes | None:
        with self._catalog.read() as connection:
            return revisions.attachment(connection, digest)

    def _current(self, experiment: Experiment) -> Revision | None:
        """The experiment's newest revision, if that is this very declaration."""
        with self._catalog.read() as connection:
            newest = revisions.lookup(connection, experiment.name)
        return newest if newest and newest.fingerprint == experiment.fingerprint else None

    def _resolve(self, source: Source) -> Experiment:
        """A file comes before a declared name, and that before a shipped study."""
        if not isinstance(source, str) or os.path.isfile(source):  # noqa: PTH113 - never raises.
            return parse(source, self._fetch)
        with self._catalog.read() as connection:
            declared = revisions.all_of(connection, source)
            earlier = [*_library(connection, declared[-1]).code.values()] if declared else []
            known = [*revisions.names(connection), *nearby(Path(source))]
            removal = revisions.removal_notice(connection, source)
        if declared:
            again = partial(parse, fetch=self._fetch, earlier=earlier)
            edits.refuse_edited(source, declared, self.path, again)
            return again(declared[-1].declaration)
        if source in known:
            return parse(source)
        hint = suggestion(source, dict.fromkeys(known))
        raise InputError(
            removal or f"{source}: there is no such file, experiment or shipped study. {hint}"
        )


def _check_workers(client: Client | None, workers: int | None) -> None:
    if workers is not None and client is not None:
        raise InputError("give a number of local workers or a cluster, not both.")
    if client is not None and not hasattr(client, "submit"):
        raise InputError(f"client must be a distributed.Client, not {client!r}.")
    if workers is not None and not (isinstance(workers, int | np.integer) and workers >= 1):
        raise InputError(f"workers must be a whole number of at least 1, not {workers!r}.")


def _library(connection: Connection, revision: Revision) -> Library:
    return Library.stored(revisions.attached(connection, revision))


def _backlog(state: Snapshot, find: Callable[[list[int]], Mapping[int, Configuration]]) -> Backlog:
    missing = dict(state.missing())
    needed = find(list(missing))
    return Backlog(((needed[own], gaps) for own, gaps in missing.items()), state.layout.seeds)


def _kit(attached: Mapping[str, bytes], experiment: Experiment) -> Kit:
    """The code is the experiment's, whose line numbers may be newer than the stored ones."""
    library = Library(experiment.code, Library.stored(attached).packed)
    engine = partial(OwnEngine, library) if experiment.has_own_model else Engine
    return Kit(engine, library, versions)

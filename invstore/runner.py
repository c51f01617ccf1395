"""Declares and runs experiments. Unlike `Store`, which extends it, it never imports xarray."""

import os
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.declaration.reading import Source, nearby
from invstore.engine.solver import Engine
from invstore.errors import InputError, suggestion
from invstore.execution.backlog import Backlog
from invstore.execution.driver import execute
from invstore.execution.progress import progress_bar
from invstore.storage import history, revisions, snapshot
from invstore.storage.catalog import Catalog
from invstore.storage.commits import Run
from invstore.storage.publishing import publish
from invstore.storage.revisions import Revision
from invstore.storage.snapshot import Snapshot
from invstore.version import __version__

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
    path: Path


class Runner:
    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        self.path = Path(path).expanduser().absolute()
        if self.path.is_file():
            raise InputError(f"{path} is a file. A store is the folder that holds catalog.db.")
        self._catalog = Catalog(self.path / "catalog.db")
        self._results = self.path / "results"

    def declare(self, source: Source) -> Revision:
        """Stores a dict, a file or a shipped study as rows. A changed text is a new revision."""
        experiment = parse(source)
        fingerprint = experiment.fingerprint
        with self._catalog.read() as connection:
            newest = revisions.lookup(connection, experiment.name)
        if newest and newest.fingerprint == fingerprint:
            return newest
        grid = expand(experiment)
        with self._catalog.write() as connection:
            return revisions.add(connection, experiment.text, fingerprint, grid)

    def run(
        self,
        source: Source,
        *,
        client: "Client | None" = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> Done:
        """Computes the missing cells of a declared name, or of anything that `declare` takes.

        It uses the `distributed` client if given, or else that many local workers, by default
        all cores. A cell that fails does not raise, and the next run tries it again.
        """
        if workers is not None and client is not None:
            raise InputError("give a number of local workers or a cluster, not both.")
        if client is not None and not hasattr(client, "submit"):
            raise InputError(f"client must be a distributed.Client, not {client!r}.")
        if workers is not None and not (isinstance(workers, int | np.integer) and workers >= 1):
            raise InputError(f"workers must be a whole number of at least 1, not {workers!r}.")
        revision = self.declare(self._resolve(source))
        with self._catalog.read() as connection:
            state = snapshot.take(connection, revision)
            missing = dict(state.missing())
            needed = snapshot.configurations(connection, list(missing))
        computed = 0
        if missing:
            backlog = Backlog(
                ((needed[c], gaps) for c, gaps in missing.items()), state.layout.seeds
            )
            run = Run(self._catalog, self._results, revision, _versions())
            try:
                with progress_bar(revision.name, backlog.cells, progress) as advance:
                    computed = execute(backlog, Engine, run.commit, advance, client, workers)
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(f"Finished cells are kept. Run {revision.name} again to go on.")
                raise
            run.finish()
            state = self._snapshot(revision.name, revision.revision)
        counts = state.counts
        return Done(
            name=revision.name,
            revision=revision.revision,
            computed=computed,
            reused=counts.done - computed,
            failed=counts.failed,
            not_applicable=counts.not_applicable,
            path=publish(self._catalog, self._results, state),
        )

    def progress(self, name: str | None = None) -> list[dict[str, Any]]:
        """The counts of cells of this experiment, or of each."""
        return [
            {"name": state.revision.name, "revision": state.revision.revision}
            | {"configurations": state.distinct.size, **state.counts._asdict()}
            | {"description": state.revision.declaration.get("description", "")}
            for state in map(self._snapshot, self._names(name))
        ]

    def obstacles(self, name: str) -> tuple[list[dict[str, Any]], list[str]]:
        """The experiment's failures, and the reasons for which cells are not applicable."""
        with self._catalog.read() as connection:
            state = snapshot.take(connection, revisions.find(connection, name))
            return history.failures(connection, state), history.unmet(connection, state)

    def _names(self, only: str | None) -> list[str]:
        with self._catalog.read() as connection:
            return revisions.names(connection) if only is None else [only]

    def _snapshot(self, name: str, revision: int | None = None) -> Snapshot:
        with self._catalog.read() as connection:
            return snapshot.take(connection, revisions.find(connection, name, revision))

    def _resolve(self, source: Source) -> Source:
        """A file comes before a declared name, and that before a shipped study."""
        if not isinstance(source, str) or os.path.isfile(source):  # noqa: PTH113 - never raises.
            return source
        with self._catalog.read() as connection:
            if declared := revisions.lookup(connection, source):
                return declared.declaration
            known = [*revisions.names(connection), *nearby(Path(source))]
        if source in known:
            return source
        raise InputError(
            f"{source}: there is no such file, experiment or shipped study. "
            + suggestion(source, dict.fromkeys(known))
        )


def _versions() -> dict[str, str]:
    libraries = {module.__name__: module.__version__ for module in (np, zarr)}
    return {"invstore": __version__, "python": platform.python_version(), **libraries}

"""Declares and runs experiments. Unlike `Store`, which extends it, it never imports xarray."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from dask.system import CPU_COUNT
from sqlalchemy import Connection

from invstore.declaration import edits
from invstore.declaration.experiment import Experiment, parse
from invstore.declaration.finder import Finder, with_code
from invstore.declaration.identity import current_identity
from invstore.declaration.library import Library
from invstore.declaration.reading import Source, nearby
from invstore.errors import InputError, suggestion
from invstore.execution.estimate import estimate
from invstore.keeper import Keeper
from invstore.runs.course import Drivers, compute
from invstore.runs.prospect import Prospect
from invstore.runs.reuse import choose
from invstore.storage import configurations, history, publishing, revisions
from invstore.storage.revisions import Revision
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
        return self._declare(choose(self._site, partial(self._parse, source)).prospect)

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
        _check_workers(client, workers)
        if timeout is not None and not (isinstance(timeout, Real) and 0 < timeout < 1e9):
            raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        with Drivers(client, workers, timeout) as drivers:
            choice = choose(self._site, self._resolve(source), drivers, keep)
            revision = self._declare(choice.prospect)
            computed = compute(self._site, revision, choice, drivers, progress)

        def conclude() -> Done:
            _, state = self._snapshot(revision.name, revision.revision)
            counts = state.counts
            computed_here = min(computed or 0, counts.done)
            return Done(
                name=revision.name,
                revision=revision.revision,
                computed=computed_here,
                reused=counts.done - computed_here,
                failed=counts.failed,
                not_applicable=counts.not_applicable,
                path=publishing.publish(self._site, revision, state),
            )

        # A place that has never answered may be misspelt, and is not waited for.
        return conclude() if computed is None else patiently(conclude)

    def plan(
        self, source: Source, *, client: Client | None = None, workers: int | None = None
    ) -> Plan:
        """What `run` would do. It times a sample of cells for a few seconds, and stores nothing."""
        _check_workers(client, workers)
        prospect = choose(self._site, self._resolve(source)).prospect
        experiment, state = prospect.experiment, prospect.state
        backlog = prospect.backlog(state.missing(), state.layout.seeds)
        with self._catalog.read() as connection:
            text, fingerprint = experiment.packed[0], experiment.fingerprint
            number = revisions.number_for(connection, text, fingerprint, prospect.grid)
            known = history.costs(connection, state.distinct.tolist())
        seconds = estimate(backlog, prospect.kit(None), known, client)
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

        return tables(self._resolve(source)({}))

    def declaration(self, name: str, revision: int | None = None) -> dict[str, Any]:
        """The experiment's declaration, with its arrays in full.

        Given a revision, it runs that revision's own code. Otherwise it follows edits of the files.
        """
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            library = _library(connection, found)
        modules = {code.name: code for code in library.code.values() if not code.pickled}
        return dict(library.unpack(with_code(found.declaration, modules, revision is not None)))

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

    def _declare(self, prospect: Prospect) -> Revision:
        if prospect.revision:
            return prospect.revision
        experiment, grid = prospect.experiment, prospect.grid
        assert grid
        text, origin = experiment.packed[0], edits.origin(experiment, self.path)
        with self._catalog.write() as connection:
            self._site.claim(connection)
            added = revisions.add(connection, text, experiment.fingerprint, grid, origin)
            publishing.retire(connection, added.name)  # It may be a removed one, with its cube.
        return added

    def _fetch(self, digest: str) -> bytes | None:
        with self._catalog.read() as connection:
            return revisions.attachment(connection, digest)

    def _parse(self, source: Source, keys: Mapping[str, str], earlier: Any = ()) -> Experiment:
        return parse(source, Finder(self._fetch, self.path, earlier, keys))

    def _resolve(self, source: Source) -> Callable[[Mapping[str, str]], Experiment]:
        """A file comes before a declared name, and that before a shipped study."""
        if not isinstance(source, str) or os.path.isfile(source):  # noqa: PTH113 - never raises.
            return partial(self._parse, source)
        with self._catalog.read() as connection:
            declared = revisions.all_of(connection, source)
            earlier = [*_library(connection, declared[-1]).code.values()] if declared else []
            known = [*revisions.names(connection), *nearby(Path(source))]
            removal = revisions.removal_notice(connection, source)
        if declared:
            again = partial(self._parse, earlier=earlier)
            edits.refuse_edited(source, declared, self.path, partial(again, keys={}))
            return partial(again, declared[-1].declaration)
        if source in known:
            return partial(self._parse, source)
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

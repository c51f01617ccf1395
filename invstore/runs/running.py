"""Declares, plans and runs an experiment."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from dask.system import CPU_COUNT

from invstore.declaration import edits
from invstore.declaration.reading import Source
from invstore.errors import InputError
from invstore.execution.estimate import estimate
from invstore.runs.course import Drivers, compute
from invstore.runs.prospect import Prospect
from invstore.runs.reuse import choose
from invstore.runs.sources import parsed, resolve
from invstore.storage import history, publishing, revisions, snapshot
from invstore.storage.revisions import Revision
from invstore.storage.site import Site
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


def declare(site: Site, source: Source) -> Revision:
    return _stored(site, choose(site, partial(parsed, site, source)).prospect)


def run(
    site: Site,
    source: Source,
    *,
    client: Client | None,
    workers: int | None,
    progress: bool | None,
    timeout: float | None,
    keep: bool,
) -> Done:
    _check_workers(client, workers)
    if timeout is not None and not (isinstance(timeout, Real) and 0 < timeout < 1e9):
        raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    with Drivers(client, workers, timeout) as drivers:
        choice = choose(site, resolve(site, source), drivers, keep)
        revision = _stored(site, choice.prospect)
        computed = compute(site, revision, choice, drivers, progress)

    def conclude() -> Done:
        _, state = snapshot.named(site.catalog, revision.name, revision.revision)
        counts = state.counts
        computed_here = min(computed or 0, counts.done)
        return Done(
            name=revision.name,
            revision=revision.revision,
            computed=computed_here,
            reused=counts.done - computed_here,
            failed=counts.failed,
            not_applicable=counts.not_applicable,
            path=publishing.publish(site, revision, state),
        )

    # A place that has never answered may be misspelt, and is not waited for.
    return conclude() if computed is None else patiently(conclude)


def plan(site: Site, source: Source, client: Client | None, workers: int | None) -> Plan:
    _check_workers(client, workers)
    prospect = choose(site, resolve(site, source)).prospect
    experiment, state = prospect.experiment, prospect.state
    backlog = prospect.backlog(state.missing(), state.layout.seeds)
    with site.catalog.read() as connection:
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


def _stored(site: Site, prospect: Prospect) -> Revision:
    if prospect.revision:
        return prospect.revision
    experiment, grid = prospect.experiment, prospect.grid
    assert grid
    text, origin = experiment.packed[0], edits.origin(experiment, site.path)
    with site.catalog.write() as connection:
        site.claim(connection)
        added = revisions.add(connection, text, experiment.fingerprint, grid, origin)
        publishing.retire(connection, added.name)  # It may be a removed one, with its cube.
    return added


def _check_workers(client: Client | None, workers: int | None) -> None:
    if workers is not None and client is not None:
        raise InputError("give a number of local workers or a cluster, not both.")
    if client is not None and not hasattr(client, "submit"):
        raise InputError(f"client must be a distributed.Client, not {client!r}.")
    if workers is not None and not (isinstance(workers, int | np.integer) and workers >= 1):
        raise InputError(f"workers must be a whole number of at least 1, not {workers!r}.")

"""Feeds a backlog to the workers and commits what comes back."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from dask.system import CPU_COUNT

from invstore.execution.backlog import Backlog
from invstore.execution.blocks import Engine, Outcome, work
from invstore.execution.clients import local_cluster
from invstore.execution.pools import Cluster, Inline, Pool

if TYPE_CHECKING:
    from distributed import Client

COMMIT_SECONDS = 2.0
_COMMIT_CELLS = 2**21
# Less work than this is over before new processes would have paid for their start.
CLUSTER_SECONDS = 3.0


def execute(
    backlog: Backlog,
    engine: Callable[[], Engine],
    commit: Callable[[Sequence[Outcome]], int],
    advance: Callable[[int], None],
    client: "Client | None",
    workers: int | None,
) -> int:
    """Computes the backlog, and returns how many new cells were committed.

    What has come back is committed even when the run is interrupted.
    """
    held: list[Outcome] = []
    cells, computed, committed = 0, 0, time.monotonic()
    with closing(_stream(backlog, engine, client, workers)) as stream:
        try:
            for outcomes, count in stream:
                held += outcomes
                cells += count
                advance(count)
                if time.monotonic() - committed > COMMIT_SECONDS or cells > _COMMIT_CELLS:
                    computed += commit(held)
                    held, cells, committed = [], 0, time.monotonic()
        finally:
            if held:
                computed += commit(held)
    return computed


def _stream(
    backlog: Backlog, engine: Callable[[], Engine], client: "Client | None", workers: int | None
) -> Generator[tuple[list[Outcome], int], None, None]:
    """The outcomes of each block, and their count of cells.

    Given neither a client nor a number of workers, it starts in this process and moves to all
    cores once the work left is worth their start.
    """
    task = partial(work, engine)
    started, done, seconds_left = time.monotonic(), 0, 0.0
    with ExitStack() as stack:
        pool: Pool = stack.enter_context(Cluster(task, client)) if client else Inline(task)
        processes = 1 if client else workers or CPU_COUNT
        while backlog or pool.busy:
            if processes > 1 and (workers or seconds_left > CLUSTER_SECONDS):
                local = stack.enter_context(local_cluster(processes))
                pool, processes = stack.enter_context(Cluster(task, local)), 1
            for room in range(pool.room, 0, -1):
                if backlog:
                    pool.submit(*backlog.take(idle=room // 2))
            job, report = pool.collect()
            backlog.settle(job, report)
            count = report.configurations * report.seeds
            yield report.outcomes, count
            done, elapsed = done + count, time.monotonic() - started
            seconds_left = elapsed * (backlog.cells - done) / done

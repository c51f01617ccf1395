"""Feeds a backlog to the workers and commits what comes back."""

import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Protocol

from dask.system import CPU_COUNT

from invstore.execution.backlog import Backlog
from invstore.execution.blocks import Kit
from invstore.execution.pools import pool_of
from invstore.seeds import Span
from invstore.storage.outcomes import Outcome, Result

if TYPE_CHECKING:
    from distributed import Client

# Commits come this often at first. Later they come less often, to write fewer files, but a crash
# never loses more than a fiftieth of the time so far.
COMMIT_SECONDS = 2.0
_SLOWEST = 15
COMMIT_NUMBERS = 2**22
_COMMIT_OUTCOMES = 50_000
# Less work than this is over before new processes would have paid for their start.
CLUSTER_SECONDS = 3.0


class Ledger(Protocol):
    def commit(self, outcomes: Sequence[Outcome]) -> object: ...

    def news(self) -> Mapping[int, list[Span]]:
        """The seeds of each configuration that others have committed since the last call."""


def execute(
    backlog: Backlog,
    kit: Kit,
    ledger: Ledger,
    advance: Callable[[int], None],
    client: Client | None,
    workers: int | None,
) -> None:
    """Computes the backlog. What has come back is committed even when the run is interrupted."""
    held: list[Outcome] = []
    numbers = skipped = 0
    started = committed = asked = time.monotonic()
    with closing(_stream(backlog, kit, client, workers)) as stream:
        try:
            for outcomes, cells in stream:
                held += outcomes
                numbers += sum(o.numbers for o in outcomes if isinstance(o, Result))
                advance(cells + backlog.skipped - skipped)
                now, skipped = time.monotonic(), backlog.skipped
                pause = min(max(COMMIT_SECONDS, (now - started) / 50), _SLOWEST * COMMIT_SECONDS)
                is_full = numbers >= COMMIT_NUMBERS or len(held) >= _COMMIT_OUTCOMES
                if held and (is_full or now - committed > pause):
                    ledger.commit(held)
                    held, numbers, committed = [], 0, time.monotonic()
                if now - asked > pause / 4:
                    backlog.exclude(ledger.news())
                    asked = time.monotonic()
        finally:
            if held:
                ledger.commit(held)
    advance(backlog.skipped - skipped)


def _stream(
    backlog: Backlog, kit: Kit, client: Client | None, workers: int | None
) -> Generator[tuple[list[Outcome], int]]:
    """The outcomes of each block and their count of cells, or nothing if a moment passes first.

    Given neither a client nor a number of workers, it starts in this process and moves to all
    cores once the work left is worth their start.
    """
    started, done = time.monotonic(), 0
    may_grow = not (client or workers or kit.library.code) and CPU_COUNT > 1
    with ExitStack() as stack:
        processes = 1 if may_grow else min(workers or CPU_COUNT, backlog.cells)
        pool = stack.enter_context(pool_of(kit, client, processes))
        while backlog or pool.busy:
            for room in range(pool.room, 0, -1):
                if backlog:
                    pool.submit(*backlog.take(idle=room // 2))
            job, report = pool.collect() or (None, None)
            if job and report:
                backlog.settle(job, report)
            elif job:
                backlog.give_back(job)
            cells = report.configurations * report.seeds if report else 0
            yield report.outcomes if report else [], cells
            done, left = done + cells, backlog.cells - backlog.skipped - done - cells
            if may_grow and (time.monotonic() - started) * left / done > CLUSTER_SECONDS:
                pool, may_grow = stack.enter_context(pool_of(kit, None, CPU_COUNT)), False

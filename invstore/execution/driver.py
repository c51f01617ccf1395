"""Feeds a backlog to the workers and commits what comes back."""

import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from dask.system import CPU_COUNT

from invstore.execution.backlog import Backlog, Job
from invstore.execution.blocks import Kit, Report
from invstore.execution.guard import SLOW_SECONDS
from invstore.execution.inspection import Inspector, RefusedError
from invstore.execution.lanes import Step
from invstore.execution.pools import Pool, pool_of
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
_STRAGGLERS = 10  # The oldest that the catalog names.


class Ledger(Protocol):
    def commit(self, outcomes: Sequence[Outcome]) -> object: ...

    def news(self) -> Mapping[int, list[Span]]:
        """The seeds of each configuration that others have committed since the last call."""

    def note(self, record: Mapping[str, Any], slow: Sequence[tuple[int, int, float]]) -> None:
        """What the code has used, and the configuration, seed and start of each slow cell."""


class Driver(ExitStack):
    """Computes one backlog after another, on workers that it starts when they are first needed.

    Given neither a client nor a number of workers, it starts in this process and moves to all
    cores once the work left is worth their start.
    """

    def __init__(self, kit: Kit, client: Client | None, workers: int | None) -> None:
        super().__init__()
        self._kit, self._client, self._workers = kit, client, workers
        self._may_grow = not (client or workers or kit.needs_guard) and CPU_COUNT > 1
        self._pool: Pool | None = None
        self._slow: dict[int, tuple[Step, Job, float]] = {}  # By the id of the job that it is of.

    def execute(
        self,
        backlog: Backlog,
        ledger: Ledger,
        advance: Callable[[int], None] = lambda _: None,
        inspector: Inspector | None = None,
    ) -> None:
        """What has come back is committed even when the run is interrupted."""

        inspector, held = inspector or Inspector(), list[Outcome]()

        def note() -> None:
            oldest = sorted(self._slow.values(), key=lambda entry: entry[2])[:_STRAGGLERS]
            slow = [
                (job.configurations[0].id, int(backlog.seeds[job.first : job.first + 1][0]), since)
                for _, job, since in oldest
            ]
            ledger.note(inspector.record(), slow)

        numbers = skipped = 0
        started = committed = asked = time.monotonic()
        with closing(self._reports(backlog, inspector)) as reports:
            try:
                for report in reports:
                    if report:
                        inspector.examine(report)
                        held += report.outcomes
                        numbers += sum(o.numbers for o in report.outcomes if isinstance(o, Result))
                        advance(report.configurations * report.seeds)
                    advance(backlog.skipped - skipped)
                    now, skipped = time.monotonic(), backlog.skipped
                    pause = min(
                        max(COMMIT_SECONDS, (now - started) / 50), _SLOWEST * COMMIT_SECONDS
                    )
                    is_full = numbers >= COMMIT_NUMBERS or len(held) >= _COMMIT_OUTCOMES
                    is_due = now - committed > pause and not inspector.is_holding
                    if is_full or is_due:
                        note()
                        if held:
                            ledger.commit(held)
                        held, numbers, committed = [], 0, time.monotonic()
                    if now - asked > pause / 4:
                        backlog.exclude(ledger.news())
                        asked = time.monotonic()
                inspector.conclude()
            except RefusedError:
                held = []
                raise
            finally:
                self._slow.clear()
                note()
                if held:
                    ledger.commit(held)
        advance(backlog.skipped - skipped)

    def _reports(self, backlog: Backlog, inspector: Inspector) -> Generator[Report | None]:
        """That of each block, or nothing if a moment passes first."""
        started, done = time.monotonic(), 0
        processes = 1 if self._may_grow else self._workers or CPU_COUNT
        pool = self._pool or self._start(
            processes if self._kit.needs_guard else min(processes, backlog.cells)
        )
        while backlog or pool.busy:
            for room in range(pool.room, 0, -1):
                if backlog:
                    job, block = backlog.take(idle=room // 2)
                    pool.submit(job, inspector.prepared(block))
            report = self._settle(backlog, *event) if (event := pool.collect()) else None
            yield report
            done += report.configurations * report.seeds if report else 0
            left = backlog.cells - backlog.skipped - done
            if self._may_grow and (time.monotonic() - started) * left / done > CLUSTER_SECONDS:
                pool, self._may_grow = self._start(CPU_COUNT), False

    def _settle(self, backlog: Backlog, job: Job, event: Report | Step | None) -> Report | None:
        """Gives the backlog whatever of the job is no longer being computed."""
        if isinstance(event, Step):
            self._slow[id(job)] = event, backlog.detach(job, event), time.time() - SLOW_SECONDS
            return None
        step, part, _ = self._slow.pop(id(job), (None, job, 0))
        if not event:
            backlog.give_back(replace(part, deaths=job.deaths))
        elif event.step == step:
            backlog.settle(part, event)
        else:
            backlog.settle(backlog.detach(job, event.step) if event.step else job, event)
        return event

    def _start(self, processes: int) -> Pool:
        self._pool = self.enter_context(pool_of(self._kit, self._client, processes))
        return self._pool

"""Blocks in guarded processes on this machine."""

import threading
import time
from functools import partial
from queue import Empty, SimpleQueue
from typing import Self

from invstore.execution.backlog import Job
from invstore.execution.blocks import Block, Kit, Report
from invstore.execution.guard import SLOW_SECONDS, Guard
from invstore.execution.lanes import Step

_WAIT_SECONDS = 0.25
# A step is a straggler once it has taken this many times as long as any that has ended.
_LONGER = 10
_SPARES = 4  # Processes that may take the places of stragglers.


class Processes:
    """A thread for each process, which waits for its guard."""

    def __init__(self, kit: Kit, count: int) -> None:
        self._kit, self._count = kit, count
        self._waiting: SimpleQueue[tuple[Job, Block] | None] = SimpleQueue()
        self._events: SimpleQueue[tuple[Job, Report | Step | Exception]] = SimpleQueue()
        self._guards: list[Guard] = []
        self._slow: dict[int, float] = {}  # Since when, by the id of each job that is slow.
        self._out = self._serving = 0
        self._longest: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for guard in self._guards:
            guard.close()
            self._waiting.put(None)

    @property
    def room(self) -> int:
        # Two for each, so that none waits while the driver commits.
        return 2 * self._count + self._spares() - self._out

    @property
    def busy(self) -> bool:
        return self._out > 0

    def submit(self, job: Job, block: Block) -> None:
        self._out += 1
        self._waiting.put((job, block))

    def collect(self) -> tuple[Job, Report | Step] | None:
        wanted = self._count + self._spares()
        while self._serving < min(wanted, self._out):
            self._serving += 1
            self._guards.append(guard := Guard(self._kit))
            threading.Thread(target=self._serve, args=[guard], daemon=True).start()
        while self._serving > wanted:
            self._serving -= 1
            self._waiting.put(None)
        try:
            job, event = self._events.get(timeout=_WAIT_SECONDS)
        except Empty:
            return None
        if isinstance(event, Exception):
            raise event
        if isinstance(event, Step):
            self._slow[id(job)] = time.monotonic() - SLOW_SECONDS
        else:
            self._out -= 1
            since = self._slow.pop(id(job), time.monotonic())
            self._longest = max(self._longest or 0, time.monotonic() - since)
        return job, event

    def _spares(self) -> int:
        """Until some step has ended all may be this slow, and so only one spare is risked."""
        limit = max(2 * SLOW_SECONDS, _LONGER * (self._longest or 0))
        stragglers = sum(time.monotonic() - since > limit for since in self._slow.values())
        return min(stragglers, 1 if self._longest is None else _SPARES)

    def _tell(self, job: Job, step: Step) -> None:
        self._events.put((job, step))

    def _serve(self, guard: Guard) -> None:
        while task := self._waiting.get():
            job, block = task
            try:
                self._events.put((job, guard.work(block, partial(self._tell, job))))
            except Exception as error:
                self._events.put((job, error))
        guard.close()

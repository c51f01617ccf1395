"""The cells that a run has yet to hand out."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from invstore.execution.blocks import Block, Report
from invstore.seeds import Seeds, Span
from invstore.storage.outcomes import Configuration

_MAX_CONFIGURATIONS = 64
_MAX_CELLS = 2**19


@dataclass(frozen=True)
class Job:
    """Configurations that share their noise, and a stretch of places on the seed axis."""

    configurations: tuple[Configuration, ...]
    first: int
    last: int
    capacity: int = _MAX_CELLS  # In seeds for each block. A guess until a block has measured it.

    @property
    def cells(self) -> int:
        return len(self.configurations) * (self.last - self.first)


class Backlog:
    """Hands out jobs of about one block's time, and takes back what a worker left undone."""

    def __init__(self, missing: Iterable[tuple[Configuration, list[Span]]], seeds: Seeds) -> None:
        groups: dict[tuple[str, int, Span], list[Configuration]] = defaultdict(list)
        for configuration, spans in missing:
            for span in spans:
                groups[configuration.noise_key, configuration.n, span].append(configuration)
        jobs = [
            Job(tuple(members[start : start + _MAX_CONFIGURATIONS]), *span)
            for (_, _, span), members in groups.items()
            for start in range(0, len(members), _MAX_CONFIGURATIONS)
        ]
        # Shuffled, so that early progress predicts the rest and two runs start in different places.
        random.Random().shuffle(jobs)
        self._jobs, self._seeds = deque(jobs), seeds
        self.cells = sum(job.cells for job in jobs)

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def take(self, idle: int) -> tuple[Job, Block]:
        """The next job, cut so that there is some for each of the idle workers."""
        job = self._jobs.popleft()
        seeds = job.last - job.first
        size = min(job.capacity, _MAX_CELLS // len(job.configurations))
        pieces = min(seeds, max(math.ceil(seeds / size), idle - len(self._jobs)))
        cut = job.first + math.ceil(seeds / pieces)
        self._put(replace(job, first=cut))
        return replace(job, last=cut), Block(job.configurations, self._seeds[job.first : cut])

    def settle(self, job: Job, report: Report) -> None:
        reached = job.configurations[: report.configurations]
        self._put(Job(reached, job.first + report.seeds, job.last, report.capacity))
        self._put(Job(job.configurations[report.configurations :], job.first, job.last))

    def _put(self, job: Job) -> None:
        if job.cells:
            self._jobs.append(job)

"""The cells that a run has yet to hand out."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from invstore.execution import blocks
from invstore.execution.blocks import Block, Report
from invstore.execution.lanes import Step
from invstore.seeds import Seeds, Span, gaps
from invstore.storage.outcomes import Configuration

_MAX_CONFIGURATIONS = 64
_MAX_CELLS = 2**19
_PIECES = 100  # Into which a backlog is cut while another run works on the same cells.


@dataclass(frozen=True)
class Job:
    """Configurations that share their noise, and a stretch of places on the seed axis."""

    configurations: tuple[Configuration, ...]
    first: int
    last: int
    capacity: int = _MAX_CELLS  # In seeds for each block. A guess until a block has measured it.
    blocks: int = 0  # Cut from it so far.
    deaths: int = 0  # How often in a row the cluster gave it up because its workers died.
    is_singly: bool = False  # Whether one of its seeds has ended a process, and is to be found.

    @property
    def cells(self) -> int:
        return len(self.configurations) * (self.last - self.first)


class Backlog:
    """Hands out jobs of about one block's time, and takes back what a worker left undone."""

    def __init__(self, missing: Iterable[tuple[Configuration, list[Span]]], seeds: Seeds) -> None:
        self.seeds, self._random = seeds, random.Random()
        jobs = list(_jobs(missing))
        # Shuffled, so that early progress predicts the rest and two runs start in different places.
        self._random.shuffle(jobs)
        self.jobs, self.cells = deque(jobs), sum(job.cells for job in jobs)
        self._later = deque[Job]()  # Of configurations in which a cell has been slow or fatal.
        self.skipped = 0  # Cells that another run has computed.
        self._own = {c.id for job in jobs for c in job.configurations}
        self._elsewhere: dict[int, list[Span]] = {}

    def __bool__(self) -> bool:
        return bool(self.jobs or self._later)

    def take(self, idle: int) -> tuple[Job, Block]:
        """The next job, cut so that there is some for each of the idle workers."""
        if not self.jobs:
            self.jobs.append(self._later.popleft())
        job = self.jobs.popleft()
        seeds, wanted = job.last - job.first, idle - len(self.jobs)
        share = math.ceil(len(job.configurations) / math.ceil(max(1, wanted) / seeds))
        self._put(replace(job, configurations=job.configurations[share:]))
        job = replace(job, configurations=job.configurations[:share])
        size = min(job.capacity, _MAX_CELLS // share)
        cut = job.first + math.ceil(seeds / min(seeds, max(math.ceil(seeds / size), wanted)))
        rest = replace(job, first=cut, blocks=job.blocks + 1)
        # A job gives way each time that its blocks have doubled. So all configurations get early
        # results, and yet each lies in a few long stretches.
        self._put(rest, at_front=rest.blocks.bit_count() > 1)
        job = replace(job, last=cut)
        return job, self.block(job, blocks.SECONDS)

    def block(self, job: Job, seconds: float) -> Block:
        last = min(job.last, job.first + _MAX_CELLS)
        return Block(
            job.configurations, self.seeds[job.first : last], seconds, is_singly=job.is_singly
        )

    def settle(self, job: Job, report: Report) -> None:
        """Takes back the seeds and the configurations that the job's block did not reach."""
        reached = job.configurations[: report.configurations]
        rest = Job(reached, job.first + report.seeds, job.last, report.capacity, job.blocks)
        rest = replace(rest, is_singly=report.crashed)
        self._put(rest, at_front=job.capacity < _MAX_CELLS)
        self._put(Job(job.configurations[report.configurations :], job.first, job.last))

    def detach(self, job: Job, step: Step) -> Job:
        """Takes back all of the job but this step, which it returns."""
        others = list(job.configurations)
        own = replace(job, configurations=(others.pop(step.lane),), deaths=0)
        first, last = job.first + step.first, job.first + step.first + step.seeds
        self._put(replace(own, configurations=tuple(others)))
        self._put(replace(own, last=first))
        # Its further seeds may be as slow, and would then hold up every worker.
        self._later.extend(self._trimmed(replace(own, first=last)) if last < job.last else [])
        return replace(own, first=first, last=last)

    def give_back(self, job: Job) -> None:
        self._put(job, at_front=True)

    def exclude(self, news: Mapping[int, list[Span]]) -> None:
        """Drops the seeds that another run has committed.

        The rest is cut up and shuffled, so that the two runs seldom pick the same cells.
        """
        if not (shared := self._own & news.keys()):
            return
        for own in shared:
            places = map(tuple, self.seeds.place(np.array(news[own])).tolist())
            self._elsewhere[own] = _union([*self._elsewhere.get(own, []), *places])
        self._later = deque(part for job in self._later for part in self._trimmed(job))
        jobs = [part for job in self.jobs for part in self._trimmed(job)]
        limit = sum(job.cells for job in jobs) // _PIECES
        jobs = [piece for job in jobs for piece in _pieces(job, limit)]
        self._random.shuffle(jobs)
        self.jobs = deque(jobs)

    def _put(self, job: Job, at_front: bool = False) -> None:
        if job.cells:
            (self.jobs.extendleft if at_front else self.jobs.extend)(self._trimmed(job))

    def _trimmed(self, job: Job) -> list[Job]:
        if not any(c.id in self._elsewhere for c in job.configurations):
            return [job]
        whole = job.first, job.last
        left = ((c, gaps(whole, self._elsewhere.get(c.id, []))) for c in job.configurations)
        parts = [replace(part, capacity=job.capacity, deaths=job.deaths) for part in _jobs(left)]
        self.skipped += job.cells - sum(part.cells for part in parts)
        return parts


def _jobs(missing: Iterable[tuple[Configuration, list[Span]]]) -> Iterator[Job]:
    groups: dict[tuple[str, int, Span], list[Configuration]] = defaultdict(list)
    for configuration, spans in missing:
        for span in spans:
            groups[configuration.noise_key, configuration.n, span].append(configuration)
    for (_, _, span), members in groups.items():
        for start in range(0, len(members), _MAX_CONFIGURATIONS):
            yield Job(tuple(members[start : start + _MAX_CONFIGURATIONS]), *span)


def _pieces(job: Job, cells: int) -> Iterator[Job]:
    """Of about that many cells, but not so small that preparing would take most of the time."""
    floor = job.capacity // 4 if job.capacity < _MAX_CELLS else 0
    seeds = job.last - job.first
    size = math.ceil(seeds / max(1, seeds // max(1, floor, cells // len(job.configurations))))
    for first in range(job.first, job.last, size):
        yield replace(job, first=first, last=min(first + size, job.last))


def _union(spans: list[Span]) -> list[Span]:
    """In order, and with those that touch joined."""
    whole = 0, max(stop for _, stop in spans)
    return gaps(whole, gaps(whole, sorted(spans)))

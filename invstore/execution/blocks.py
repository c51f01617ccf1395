"""A block of work, and what a worker does with it."""

import sys
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from invstore.declaration.library import Library
from invstore.execution.lanes import Engine, Lane, Step, Watch
from invstore.execution.repeats import Audit, Findings
from invstore.execution.usage import Usage
from invstore.seeds import Ints
from invstore.storage.outcomes import Configuration, Outcome

# How long a block should take: long beside a task's overhead, short beside a user's patience.
SECONDS = 0.3
# Preparing is repeated in every block, so a block computes at least this many times as long.
_AMORTISATION = 8
_MAX_NUMBERS = 2**22
# So many cells that return what cannot be stored, with no other among them, are no accident.
MALFORMED = 10


class Kit(NamedTuple):
    """What all the blocks of a run need. It goes to each worker once."""

    engine: Callable[[], Engine]
    library: Library = Library()
    versions: Callable[[], dict[str, str]] = dict  # A worker must give what the driver does.
    timeout: float | None = None  # In seconds for a cell.

    @property
    def needs_guard(self) -> bool:
        """Whether its cells may crash, hang, or have to be stopped."""
        return bool(self.library.code or self.timeout)


class Block(NamedTuple):
    """Configurations that share their noise, and the seeds that all of them lack."""

    configurations: tuple[Configuration, ...]
    seeds: Ints
    seconds: float
    is_audited: bool = False  # Whether its first cells are computed twice.
    is_singly: bool = False  # Whether the engine gets one seed at a time.


class Report(NamedTuple):
    """The outcomes of the first `configurations` and `seeds` of a block, or of its `step`."""

    outcomes: list[Outcome]
    configurations: int
    seeds: int
    capacity: int  # How many seeds of these configurations fill a block.
    step: Step | None = (
        None  # The one that was slow or fatal. The rest of the block is left undone.
    )
    crashed: bool = False  # Whether that step ended the process that computed it.
    malformed: int = 0  # Cells that returned what cannot be stored.
    findings: Findings | None = None
    usage: Usage | None = None


def work(kit: Kit, block: Block, watch: Watch | None = None) -> Report:
    """Computes as much of the block as fits in its time. A cell that raises fails alone."""
    watch, audit = watch or Watch(), Audit(block.seconds / 3) if block.is_audited else None
    watch.warnings()  # Those of imports, or of repeated cells, are no cell's.
    with kit.library.active(), _threads(len(sys.modules)).limit(limits=1):
        started, slow = time.perf_counter(), None
        engine, lanes = kit.engine(), dict[int, Lane]()
        for place, configuration in enumerate(block.configurations):
            watch.begin(place, 0, block.seeds.size, is_preparing=True)
            lanes[place] = Lane(engine, kit.library, configuration, watch, audit)
            if watch.end():
                slow, lanes = Step(place, 0, block.seeds.size), {place: lanes[place]}
            # What takes long to prepare is also large, so this bounds the memory too.
            if slow or time.perf_counter() - started > block.seconds / 2:
                break
        ready = time.perf_counter()
        budget = max(block.seconds, _AMORTISATION * (ready - started))
        done, numbers, elapsed = 0, 0, 0.0
        # The slack lets a block that was sized by the last one's speed finish.
        while done < block.seeds.size and elapsed < 1.25 * budget and numbers < _MAX_NUMBERS:
            seeds = block.seeds[done : done + (1 if block.is_singly else engine.batch)]
            for count, (place, lane) in enumerate(lanes.items(), 1):
                watch.begin(place, done, seeds.size)
                numbers += lane.advance(seeds)
                if watch.end() and not slow:
                    step, outcomes = Step(place, done, seeds.size), lane.outcomes(seeds[0])
                    return _with_findings(Report(outcomes, 1, seeds.size, seeds.size, step), audit)
                # Cells this slow or this large are better spread over the workers.
                is_heavy = numbers > _MAX_NUMBERS or time.perf_counter() - ready > 3 * budget
                if is_heavy and not done:
                    lanes = dict(list(lanes.items())[:count])
                    break
            done, elapsed = done + seeds.size, time.perf_counter() - ready
            if done <= MALFORMED <= done * len(lanes) == _malformed(lanes.values()):
                break
        outcomes = [outcome for lane in lanes.values() for outcome in lane.outcomes()]
        capacity = max(1, int(done * min(budget / elapsed, 1e9)))
        report = Report(outcomes, len(lanes), done, capacity, slow)
        return _with_findings(report._replace(malformed=_malformed(lanes.values())), audit)


def _malformed(lanes: Iterable[Lane]) -> int:
    return sum(lane.malformed for lane in lanes)


def _with_findings(report: Report, audit: Audit | None) -> Report:
    return report._replace(findings=audit.findings()) if audit else report


@lru_cache(1)
def _threads(_modules: int) -> Any:
    """Searching for BLAS libraries takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()

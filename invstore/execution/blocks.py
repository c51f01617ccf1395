"""A block of work, and what a worker does with it."""

import sys
import time
import traceback
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from threadpoolctl import ThreadpoolController

from invstore.declaration.library import Library
from invstore.errors import InvstoreError
from invstore.execution.returns import Tray, Values
from invstore.seeds import Ints
from invstore.storage.outcomes import Configuration, Failure, Outcome

# How long a block should take: long beside a task's overhead, short beside a user's patience.
SECONDS = 0.3
# Preparing is repeated in every block, so a block computes at least this many times as long.
_AMORTISATION = 8
_MAX_NUMBERS = 2**22

Compute = Callable[[Ints], Values]


class Engine(Protocol):
    """Turns a configuration into a function from seeds to named arrays. One serves one block."""

    @property
    def batch(self) -> int:
        """How many seeds to pass at once."""

    def prepare(self, setting: Mapping[str, Any], n: int, /) -> Compute: ...


class Kit(NamedTuple):
    """What all the blocks of a run need. It goes to each worker once."""

    engine: Callable[[], Engine]
    library: Library = Library()
    versions: Callable[[], dict[str, str]] = dict  # A worker must give what the driver does.


class Block(NamedTuple):
    """Configurations that share their noise, and the seeds that all of them lack."""

    configurations: tuple[Configuration, ...]
    seeds: Ints
    seconds: float


class Report(NamedTuple):
    """The outcomes of a block's first `configurations` on its first `seeds`."""

    outcomes: list[Outcome]
    configurations: int
    seeds: int
    capacity: int  # How many seeds of these configurations fill a block.
    crashed: bool = False  # Whether a cell ended the process that computed it.


def work(kit: Kit, block: Block) -> Report:
    """Computes as much of the block as fits in its time. A cell that raises fails alone."""
    with kit.library.active(), _threads(len(sys.modules)).limit(limits=1):
        started = time.perf_counter()
        engine, lanes = kit.engine(), list[_Lane]()
        for configuration in block.configurations:
            lanes.append(_Lane(engine, kit.library, configuration))
            # What takes long to prepare is also large, so this bounds the memory too.
            if time.perf_counter() - started > block.seconds / 2:
                break
        ready = time.perf_counter()
        budget = max(block.seconds, _AMORTISATION * (ready - started))
        done, numbers, elapsed = 0, 0, 0.0
        # The slack lets a block that was sized by the last one's speed finish.
        while done < block.seeds.size and elapsed < 1.25 * budget and numbers < _MAX_NUMBERS:
            seeds = block.seeds[done : done + engine.batch]
            for count, lane in enumerate(lanes, 1):
                numbers += lane.advance(seeds)
                # Cells this slow are better spread over the workers.
                if not done and time.perf_counter() - ready > 3 * budget:
                    lanes = lanes[:count]
                    break
            done, elapsed = done + seeds.size, time.perf_counter() - ready
    outcomes = [outcome for lane in lanes for outcome in lane.outcomes()]
    return Report(outcomes, len(lanes), done, max(1, int(done * min(budget / elapsed, 1e9))))


def failure(configuration: int, seeds: Ints, error: BaseException) -> Failure:
    reason = str(error) if isinstance(error, InvstoreError) else f"{type(error).__name__}: {error}"
    return Failure(configuration, seeds, reason, "".join(traceback.format_exception(error)))


class _Lane:
    """One configuration's way through a block."""

    def __init__(self, engine: Engine, library: Library, configuration: Configuration) -> None:
        started, self._owner = time.perf_counter(), configuration.id
        self._tray = Tray()
        self._failures: list[Failure] = []
        self._compute: Compute | BaseException
        try:
            self._compute = engine.prepare(library.setting(configuration.setting), configuration.n)
        except (Exception, SystemExit) as error:
            self._compute = error
        self._seconds = time.perf_counter() - started

    def advance(self, seeds: Ints) -> int:
        """Returns how many numbers that gave."""
        started = time.perf_counter()
        numbers = self._attempt(seeds)
        self._seconds += time.perf_counter() - started
        return numbers

    def outcomes(self) -> list[Outcome]:
        return [*self._tray.results(self._owner, self._seconds), *self._failures]

    def _attempt(self, seeds: Ints) -> int:
        if isinstance(self._compute, BaseException):
            self._failures.append(failure(self._owner, seeds, self._compute))
            return seeds.size
        try:
            values = self._compute(seeds)
        except (Exception, SystemExit) as error:
            if seeds.size == 1:
                self._failures.append(failure(self._owner, seeds, error))
                return 1
        else:
            return self._tray.add(seeds, values)
        return sum(map(self._attempt, seeds[:, None]))


@lru_cache(1)
def _threads(_modules: int) -> Any:
    """Searching for BLAS libraries takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()

"""A block of work, and what a worker does with it."""

import time
import traceback
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from invstore.errors import InvstoreError
from invstore.seeds import Ints
from invstore.storage.outcomes import Configuration, Failure, Result

# How long a block should take: long beside a task's overhead, short beside a user's patience.
SECONDS = 0.3
# Preparing is repeated in every block, so a block computes at least this many times as long.
_AMORTISATION = 8

Compute = Callable[[Ints], Mapping[str, NDArray[Any]]]
Outcome = Result | Failure


class Engine(Protocol):
    """Turns a configuration into a function from seeds to named arrays. One serves one block."""

    @property
    def batch(self) -> int:
        """How many seeds to pass at once."""

    def prepare(self, setting: Mapping[str, Any], n: int, /) -> Compute: ...


class Block(NamedTuple):
    """Configurations that share their noise, and the seeds that all of them lack."""

    configurations: tuple[Configuration, ...]
    seeds: Ints


class Report(NamedTuple):
    """The outcomes of a block's first `configurations` on its first `seeds`."""

    outcomes: list[Outcome]
    configurations: int
    seeds: int
    capacity: int  # How many seeds of these configurations fill a block.


def work(make_engine: Callable[[], Engine], block: Block) -> Report:
    """Computes as much of the block as fits in its time. A cell that raises fails alone."""
    with _threads().limit(limits=1):
        started = time.perf_counter()
        engine, outcomes = make_engine(), list[Outcome]()
        prepared: list[tuple[int, Compute | Exception]] = []
        for configuration in block.configurations:
            prepared.append((configuration.id, _prepare(engine, configuration)))
            # What takes long to prepare is also large, so this bounds the memory too.
            if time.perf_counter() - started > SECONDS / 2:
                break
        ready = time.perf_counter()
        budget, done, elapsed = max(SECONDS, _AMORTISATION * (ready - started)), 0, 0.0
        # The slack lets a block that was sized by the last one's speed finish.
        while done < block.seeds.size and elapsed < 1.25 * budget:
            seeds = block.seeds[done : done + engine.batch]
            for owner, compute in prepared:
                outcomes += _attempt(owner, compute, seeds)
            done, elapsed = done + seeds.size, time.perf_counter() - ready
    return Report(outcomes, len(prepared), done, max(1, int(done * budget / max(elapsed, 1e-6))))


def failure(configuration: int, seeds: Ints, error: BaseException) -> Failure:
    reason = str(error) if isinstance(error, InvstoreError) else f"{type(error).__name__}: {error}"
    return Failure(configuration, seeds, reason, "".join(traceback.format_exception(error)))


def _prepare(engine: Engine, configuration: Configuration) -> Compute | Exception:
    try:
        return engine.prepare(configuration.setting, configuration.n)
    except Exception as error:
        return error


def _attempt(owner: int, compute: Compute | Exception, seeds: Ints) -> list[Outcome]:
    if isinstance(compute, Exception):
        return [failure(owner, seeds, compute)]
    try:
        return [Result(owner, seeds, compute(seeds))]
    except Exception as error:
        if seeds.size == 1:
            return [failure(owner, seeds, error)]
    return [outcome for seed in seeds[:, None] for outcome in _attempt(owner, compute, seed)]


@cache
def _threads() -> Any:
    return ThreadpoolController()

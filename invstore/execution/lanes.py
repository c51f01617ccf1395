"""One configuration's way through a block."""

import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, cast

from invstore.declaration.library import Library
from invstore.errors import InvstoreError, NotApplicable, ReturnError
from invstore.execution.repeats import Audit
from invstore.execution.returns import Tray, Values
from invstore.seeds import Ints
from invstore.storage.outcomes import Configuration, Failure, Outcome, Warned

type Compute = Callable[[Ints], Values]


class Engine(Protocol):
    """Turns a configuration into a function from seeds to named arrays. One serves one block."""

    @property
    def batch(self) -> int:
        """How many seeds to pass at once."""

    def prepare(self, setting: Mapping[str, Any], n: int, /) -> Compute: ...


class Step(NamedTuple):
    """What is computed in one go, by its places in a block: a configuration, and some seeds."""

    lane: int
    first: int
    seeds: int


class Watch:
    """Whoever looks on from outside the process. By default, no one does."""

    def begin(self, lane: int, first: int, seeds: int, is_preparing: bool = False) -> None:
        """A step begins."""

    def again(self) -> None:
        """It is computed a second time, with a time limit of its own."""

    def end(self) -> bool:
        """Whether it took so long that the rest of the block has been given to others."""
        return False

    def warnings(self) -> str:
        """Those since the last call, a line for each."""
        return ""


class Lane:
    def __init__(
        self,
        engine: Engine,
        library: Library,
        configuration: Configuration,
        watch: Watch,
        audit: Audit | None,
    ) -> None:
        started, self._owner = time.perf_counter(), configuration.id
        self._watch, self._audit, self._tray = watch, audit, Tray()
        self._remarks: list[Failure | Warned] = []
        self._batch: list[tuple[Ints, Values]] = []  # What the last one gave.
        self._compute: Compute | BaseException
        self.malformed = 0
        try:
            self._compute = engine.prepare(library.setting(configuration.setting), configuration.n)
        except (Exception, SystemExit) as error:
            self._compute = error
        self._shared = watch.warnings()  # What preparing warns of concerns every seed.
        self._seconds = self._latest = time.perf_counter() - started

    def advance(self, seeds: Ints) -> int:
        """Returns how many numbers that gave."""
        started, self._batch = time.perf_counter(), []
        numbers = self._attempt(seeds)
        self._latest = time.perf_counter() - started
        self._seconds += self._latest
        if self._audit and self._batch and self._audit.is_due(self._owner):
            self._watch.again()
            self._audit.repeat(self._owner, cast(Compute, self._compute), *self._batch[0])
            self._watch.warnings()
        return numbers

    def outcomes(self, since: int | None = None) -> list[Outcome]:
        """All of them, or those of the last batch, which starts at that seed."""
        if since is None:
            return [*self._tray.results(self._owner, self._seconds), *self._remarks]
        tray = Tray()
        for batch in self._batch:
            tray.add(*batch)
        remarks = [remark for remark in self._remarks if remark.seeds[0] >= since]
        return [*tray.results(self._owner, self._latest), *remarks]

    def _attempt(self, seeds: Ints) -> int:
        if isinstance(self._compute, BaseException):
            self._remarks.append(failure(self._owner, seeds, self._compute))
            return seeds.size
        try:
            values = self._compute(seeds)
            numbers = self._tray.add(seeds, values)
        except (Exception, SystemExit) as error:
            self._watch.warnings()
            if seeds.size == 1:
                self._remarks.append(failure(self._owner, seeds, error))
                self.malformed += isinstance(error, ReturnError)
                return 1
        else:
            self._batch.append((seeds, values))
            if text := self._shared + self._watch.warnings():
                self._remarks.append(Warned(self._owner, seeds, text.rstrip()))
            return numbers
        return sum(map(self._attempt, seeds[:, None]))


def failure(configuration: int, seeds: Ints, error: BaseException) -> Failure:
    if isinstance(error, NotApplicable):
        return Failure(configuration, seeds, str(error) or "the model says so", "", is_unmet=True)
    reason = str(error) if isinstance(error, InvstoreError) else f"{type(error).__name__}: {error}"
    return Failure(configuration, seeds, reason, "".join(traceback.format_exception(error)))

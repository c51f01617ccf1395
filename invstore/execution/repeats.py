"""Whether a cell gives the same numbers when it is computed again, and if not, why."""

import gc
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from invstore.execution.returns import Tray, Values
from invstore.seeds import Ints

_LEAST = 4  # Cells to repeat, if they are quick: a coarse timing may repeat once by chance.
ROUNDING = 1e-9  # Another processor or another BLAS moves the last digits.


def differing(
    one: Mapping[str, Any], other: Mapping[str, Any], rounding: float = ROUNDING
) -> set[str]:
    """The variables in which two computations of the same cells differ."""

    def are_alike(a: Any, b: Any) -> bool:
        a, b = np.asarray(a, float), np.asarray(b, float)
        if a.shape != b.shape:  # One may have been padded, or be absent.
            a, b = a[~np.isnan(a)], b[~np.isnan(b)]
        scale = np.abs(a[np.isfinite(a)]).max(initial=0)
        # An entry that is all rounding, beside others that are not, is held to their size.
        return a.shape == b.shape and np.allclose(a, b, rounding, 1e-14 * scale, equal_nan=True)

    names = one.keys() | other.keys()
    return {name for name in names if not are_alike(one.get(name, np.nan), other.get(name, np.nan))}


def unsteady_in(
    one: Mapping[str, Any], other: Mapping[str, Any], rounding: float = ROUNDING
) -> set[str]:
    """With any reading of a clock, which is so large that it moves in its last digits only."""
    clocks = {name for name, value in one.items() if np.all(np.abs(value) > 1e5)}
    return differing(one, other, rounding) | differing(one, other, 1e-13) & clocks


class Findings(NamedTuple):
    configurations: set[int]  # Those of which a cell was repeated.
    unsteady: set[str]  # The variables that did not repeat.
    refusal: str | None
    seconds: float


class Audit:
    """Computes the first cells of a block twice, for about so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._allowed, self._spent, self._count = seconds, 0.0, 0
        self._configurations, self._unsteady = set[int](), set[str]()
        self._refusal: str | None = None
        self._repeated: list[tuple[Callable[[], Values], Ints, Mapping[str, Any]]] = []
        self._generators: list[Any] | None = None

    def is_due(self, configuration: int) -> bool:
        is_wanted = configuration not in self._configurations or self._count < _LEAST
        return is_wanted and self._spent < self._allowed

    def repeat(
        self, owner: int, compute: Callable[[Ints], Values], seeds: Ints, batch: Values
    ) -> None:
        started = time.perf_counter()
        self._generators = generators = self._generators or _generators()
        before = list(map(_state, generators))
        with suppress(Exception, SystemExit):  # A cell that fails by chance shows nothing.
            values, again = (_numbers(seeds, own) for own in (batch, compute(seeds)))
            unsteady = differing(values, again)
            self._unsteady |= unsteady_in(values, again)
            self._repeated.append((partial(compute, seeds), seeds, values))
            moved = [
                own for own, state in zip(generators, before, strict=True) if _state(own) != state
            ]
            # Some libraries draw from one of Python's for purposes of their own.
            if any(unsteady or not isinstance(own, random.Random) for own in moved):
                self._refusal = (
                    "it draws from a generator that was made outside the function. That starts "
                    "again in every worker, so seeds would repeat each other. Draw from rng"
                )
            elif unsteady and unsteady >= values.keys():
                self._refusal = (
                    f"the same seed gives another {' and another '.join(sorted(unsteady))} each "
                    "time, so nothing could be checked or reproduced. Draw from rng. If these are "
                    "timings, return a result of the computation too"
                )
        self._configurations.add(owner)
        self._count += 1
        self._spent += time.perf_counter() - started

    def findings(self) -> Findings:
        """If they are quick, it first repeats those cells once more, now that others have run."""
        started, moved = time.perf_counter(), Counter[str]()
        for compute, seeds, values in self._repeated if self._spent < self._allowed else ():
            with suppress(Exception, SystemExit):
                late = _numbers(seeds, compute())
                if names := differing(values, late) - self._unsteady:
                    self._unsteady |= unsteady_in(late, _numbers(seeds, compute()))
                    moved.update(names)
        # In two cells, since a coarse timing may look like this once.
        if names := {name for name, count in moved.items() if count > 1} - self._unsteady:
            self._refusal = self._refusal or (
                f"a cell's {min(names)} depends on the cells that were computed before it. Does "
                "the function change an array or an object that it should have copied? Copy it"
            )
        self._spent += time.perf_counter() - started
        return Findings(self._configurations, self._unsteady, self._refusal, self._spent)


def _numbers(seeds: Ints, values: Values) -> Mapping[str, Any]:
    tray = Tray()
    tray.add(seeds, values)
    return tray.results(0, 0)[0].values


def _generators() -> list[Any]:
    """All that outlive a cell. The global ones are seeded for each, and so end where they did."""
    kinds = np.random.BitGenerator, random.Random
    found = [own for own in gc.get_objects() if issubclass(type(own), kinds)]
    for_names = getattr(vars(tempfile)["_name_sequence"], "_rng", None)
    return [
        own for own in found if own is not for_names and not isinstance(own, random.SystemRandom)
    ]


def _state(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return repr(generator.state)

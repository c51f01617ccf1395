"""What it costs to check a user's stored cells, and to repeat its first, in runs of a minute."""

import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from benchmarks.measuring import Figure, seconds
from invstore import Store
from invstore.execution.inspection import Inspector
from invstore.runs import reuse
from invstore.runs.recheck import Recheck


def simulate(rng: Any, method: int, cost: float) -> dict[str, float]:
    time.sleep(cost)
    return {"x": rng.normal() + method}


def shares(cost: float) -> tuple[float, float, float]:
    """Of a first run the repeated cells, and of one that doubles the seeds the check.

    The check starts the workers that the run then uses, so its cells are timed again once they
    are up.
    """
    study = {"name": "a", "model": simulate, "method": list(range(6)), "cost": cost}
    seeds, times = round(20 / cost), list[float]()

    def timed(function: Callable[..., Any], repeats: int) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            for _ in range(repeats):
                start, result = time.perf_counter(), function(*arguments, **options)
                times.append(time.perf_counter() - start)
            return result

        return call

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("invstore.runs.running.choose", timed(reuse.choose, 1)),
        mock.patch.object(Recheck, "by_cells", timed(Recheck.by_cells, 2)),
        mock.patch.object(Inspector, "conclude", autospec=True) as concluded,
    ):
        store, options = Store(folder), {"workers": 2, "progress": False}
        first = seconds(lambda: store.run(study | {"seeds": seeds}, **options))
        repeating = concluded.call_args[0][0]._repeating
        second = seconds(lambda: store.run(study | {"seeds": 2 * seeds}, **options))
    cold, warm, both = times[-3:]
    percent = (second - warm) / 100
    return 100 * repeating / first, (both - cold) / percent, (both - warm) / percent


def measure() -> Iterator[Figure]:
    for cost in 0.002, 0.5:
        repeated, checked, started = shares(cost)
        yield Figure(f"cells of {cost} s: the check", checked, "%", at_most=2)
        yield Figure("the same with the workers' start", started, "%")
        yield Figure("the cells that a first run repeats", repeated, "%", at_most=2)

"""What it costs to check a user's stored cells, and to repeat its first, in runs of a minute."""

import tempfile
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

from benchmarks.measuring import Figure, seconds
from invstore import Store
from invstore.execution.inspection import Inspector
from invstore.runs import reuse


def simulate(rng: Any, method: int, cost: float) -> dict[str, float]:
    time.sleep(cost)
    return {"x": rng.normal() + method}


def shares(cost: float) -> tuple[float, float]:
    """Of a first run the repeated cells, and of one that doubles the seeds the whole check."""
    study = {"name": "a", "model": simulate, "method": list(range(6)), "cost": cost}
    seeds, choose, checking = round(20 / cost), reuse.choose, list[float]()

    def timed(*arguments: Any) -> Any:
        start, choice = time.perf_counter(), choose(*arguments)
        checking.append(time.perf_counter() - start)
        return choice

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("invstore.runner.choose", timed),
        mock.patch.object(Inspector, "conclude", autospec=True) as concluded,
    ):
        store, options = Store(folder), {"workers": 2, "progress": False}
        first = seconds(lambda: store.run(study | {"seeds": seeds}, **options))
        repeating = concluded.call_args[0][0]._repeating
        second = seconds(lambda: store.run(study | {"seeds": 2 * seeds}, **options))
    return 100 * repeating / first, 100 * checking[1] / second


def measure() -> Iterator[Figure]:
    for cost in 0.002, 0.5:
        repeated, checked = shares(cost)
        yield Figure(
            f"cells of {cost} s: the check, with the workers' start", checked, "%", at_most=2
        )
        yield Figure("the cells that a first run repeats", repeated, "%", at_most=2)

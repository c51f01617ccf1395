"""What the benchmarks have in common: a figure, and ways to time."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.solver import Engine


class Figure(NamedTuple):
    """One row of the table. Without a bound it only informs."""

    what: str
    measured: float
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and not self.measured >= self.at_least
        return not too_low and (self.at_most is None or self.measured <= self.at_most)


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The median of the times that the action takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command_seconds(
    *arguments: str, study: dict[str, Any] | None = None, repeats: int = 1
) -> float:
    """The median time of a whole `invstore` process, each in a new folder with `study.json`."""

    def once() -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "study.json").write_text(json.dumps(study))
            command = [sys.executable, "-m", "invstore", *arguments]
            return seconds(lambda: subprocess.run(command, cwd=folder, **quietly))

    quietly: dict[str, Any] = {"check": True, "capture_output": True}
    return statistics.median(once() for _ in range(repeats))


def engine_seconds(study: dict[str, Any]) -> tuple[float, int]:
    """The time that the engine alone takes over a study, in this process, and the cells."""
    grid = expand(parse(study))
    sizes, seeds = grid.layout.coordinates["n"].values, np.arange(study["seeds"])

    def compute_all() -> None:
        for n in sizes:
            engine = Engine()
            prepared = [engine.prepare(setting.plain, n) for setting in grid.settings]
            for first, compute in itertools.product(range(0, seeds.size, engine.batch), prepared):
                compute(seeds[first : first + engine.batch])

    return seconds(compute_all), len(grid.settings) * len(sizes) * seeds.size


def peer_python(name: str, *packages: str) -> Path:
    """The interpreter of an environment under build/ with these packages, made on first use."""
    folder = Path(__file__).parents[1] / "build" / name
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (folder / "installed").touch()
    return python

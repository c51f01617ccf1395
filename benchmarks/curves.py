"""10⁵ cells of a user's function that each return 1,000 numbers, against xyzpy."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

import invstore
from benchmarks import trivial
from benchmarks.measuring import Figure, peer_python

MODEL = """
def simulate(rng, prior, beta, n):
    return {"curve": rng.normal(prior + beta, n**-0.5, 1000)}

GRID = {"prior": list(range(10)), "beta": [1.0], "n": [10**power for power in range(1, 11)]}
"""

RUN = """
import time, invstore, model
store, start = invstore.Store("store"), time.perf_counter()
store.run({"name": "study", "model": "model:simulate", "seeds": 1000} | model.GRID, progress=False)
print(time.perf_counter() - start)
"""

# In one step xyzpy is fastest, but saves nothing until the end. Its own pool of processes is
# slower than one process for cells this quick.
HARVEST = """
import sys, time, numpy as np, xyzpy, model
def cell(seed, **keys):
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(keys["n"],)))
    return model.simulate(rng, **keys)["curve"]
runner = xyzpy.Runner(cell, "curve", var_dims={"curve": "x"})
harvester, start = xyzpy.Harvester(runner, "results.h5"), time.perf_counter()
for priors in np.split(np.arange(10), int(sys.argv[1])):
    grid = model.GRID | {"prior": priors.tolist(), "seed": range(1000)}
    harvester.harvest_combos(grid, verbosity=0)
print(time.perf_counter() - start)
assert harvester.full_ds["curve"].shape == (10, 1, 10, 1000, 1000)
"""


def watched(folder: str, python: Path | str, script: str, *arguments: str) -> tuple[float, float]:
    """The seconds that the script prints, and the most memory of all its processes, in MB."""
    Path(folder, "model.py").write_text(MODEL)
    command, most = [str(python), "-c", script, *arguments], 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                most = max(most, sum(own.memory_info().rss for own in family))
            with suppress(subprocess.TimeoutExpired):
                return float(process.communicate(timeout=0.1)[0]), most / 1e6


def harvest(steps: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        return watched(folder, peer_python("xyzpy", "xyzpy", "matplotlib"), HARVEST, str(steps))


def mean_overhead(folder: str) -> float:
    """The bytes read for one configuration's mean curve, over those that it has. It needs Linux."""
    curve = invstore.Store(Path(folder, "store")).open("study").curve
    curve[0, 0, 0].mean("seed").load()  # So that all imports are over.
    own, before = curve.sel(prior=3, beta=1, n=1000), psutil.Process().io_counters().read_chars
    assert abs(own.mean("seed").values - 4).max() < 0.01
    return float((psutil.Process().io_counters().read_chars - before) / own.nbytes)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        own, memory = watched(folder, sys.executable, RUN)
        overhead, _ = trivial.alone(mean_overhead, folder)
    yield Figure("computing, writing and publishing 10⁵ curves", own, "s")
    yield Figure("its memory, with the workers'", memory, "MB", at_most=1000)
    yield Figure("read for one mean curve, over its own bytes", overhead, at_most=1.5)
    for steps, words in (10, "in ten steps"), (1, "in one step"):
        taken, peak = harvest(steps)
        yield Figure(f"its speed over xyzpy's {words}", taken / own, at_least=2)
        yield Figure(f"xyzpy's memory {words}", peak, "MB")

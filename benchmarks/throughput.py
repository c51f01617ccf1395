"""A million trivial cells in ten commits, against xyzpy harvesting them in ten steps."""

import subprocess
import tempfile
from collections.abc import Iterator
from unittest import mock

from benchmarks import trivial
from benchmarks.measuring import Figure, peer_python, seconds
from invstore.execution import driver
from invstore.storage.commits import Run

CELLS = 10**6

# xyzpy calls a function for each cell. It can also be given all seeds at once, as an array, though
# it then cannot tell which seeds are missing or add some.
HARVEST = """
import sys, time, numpy as np, xyzpy
names, seeds = [f"v{i}" for i in range(6)], np.arange(1000)
def cell(prior, beta, n, seed=seeds):
    return (n ** -(beta / 4) * (1 + (seed & 7) / 8),) * 6
grid = {"beta": list(1 + np.arange(10) / 100), "n": [10**power for power in range(1, 11)]}
if sys.argv[1] == "cell":
    runner, grid["seed"] = xyzpy.Runner(cell, names), range(1000)
else:
    runner = xyzpy.Runner(cell, names, var_dims={tuple(names): "seed"}, var_coords={"seed": seeds})
harvester, start = xyzpy.Harvester(runner, "results.h5"), time.perf_counter()
for prior in range(10):
    harvester.harvest_combos({"prior": [prior], **grid}, verbosity=0)
print(time.perf_counter() - start)
assert harvester.full_ds["v0"].count() == 10**6
"""


def peer_seconds(mode: str) -> float:
    python = peer_python("xyzpy", "xyzpy", "matplotlib")
    with tempfile.TemporaryDirectory() as folder:
        return float(subprocess.check_output([python, "-c", HARVEST, mode], cwd=folder))


def own_seconds() -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(driver, "COMMIT_NUMBERS", len(trivial.VARIABLES) * CELLS // 10),
        mock.patch("invstore.execution.backlog._MAX_CONFIGURATIONS", 50),
        mock.patch.object(Run, "commit", autospec=True, side_effect=Run.commit) as commit,
    ):
        taken = seconds(lambda: trivial.run(folder, trivial.study(10, 10, 1000)))
    assert commit.call_count == 10
    return taken


def measure() -> Iterator[Figure]:
    own = sorted(own_seconds() for _ in range(3))[1]
    yield Figure("declare, ten commits and publish", CELLS / own, "cells/s", at_least=150_000)
    yield Figure("its speed over xyzpy's, a call a cell", peer_seconds("cell") / own, at_least=2)
    yield Figure("its speed over xyzpy's, the seeds as one array", peer_seconds("array") / own)

"""SIGKILL at random moments of runs and of `gc`. For fewer: python -m benchmarks.kills 100"""

import multiprocessing
import random
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from benchmarks.measuring import Figure
from invstore import Store
from invstore.execution import backlog, driver
from invstore.storage import commits, compaction

STUDY = {"name": "study", "prior": "gaussian", "beta": [1, 2], "n": [10, 100, 1000], "seeds": 80}
PHASES = ("declaring or computing", "committing", "publishing", "collecting")

_CONTEXT = multiprocessing.get_context("forkserver")


def victim(folder: str, collect: bool, phase: Any, acknowledged: Any) -> None:
    """Commits every few cells, and counts those whose commit has returned."""
    driver.COMMIT_SECONDS, backlog._MAX_CELLS, compaction.FAN_IN = 0, 40, 4
    commit, finish = commits.Run.commit, commits.Run.finish

    def counted(*arguments: Any) -> int:
        phase.value = 1
        count = commit(*arguments)
        acknowledged.value += count
        phase.value = 0
        return count

    def finished(run: commits.Run) -> None:
        finish(run)
        phase.value = 2

    commits.Run.commit, commits.Run.finish = counted, finished
    if collect:
        Store(folder).gc(grace=0)
    else:
        Store(folder).run(STUDY, workers=1, progress=False)


def one_store(folder: str, reference: xr.Dataset, tally: Counter[str]) -> None:
    """Kills runs on a new store until one of them ends by itself."""
    store, done = Store(folder), np.zeros(reference.status.shape, bool)
    while True:
        collect = done.any() and random.random() < 0.15
        phase = _CONTEXT.RawValue("i", 3 if collect else 2 if done.all() else 0)
        acknowledged = _CONTEXT.RawValue("q", 0)
        process = _CONTEXT.Process(target=victim, args=(folder, collect, phase, acknowledged))
        process.start()
        process.join(0.03 * 30 ** random.random())
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL), "a run failed"
        tally[PHASES[phase.value]] += bool(process.exitcode)
        before, cube = done, store.open("study") if store.progress() else None
        if cube is not None:
            done = cube.status.values == 1
            tally["wrong"] += int(
                (~np.isclose(cube.radius, reference.radius, 1e-9, 0) & done).sum()
            )
        tally["lost"] += int((before & ~done).sum())
        tally["lost"] += max(0, acknowledged.value - int((done & ~before).sum()))
        if not process.exitcode and not collect:
            break
    for path in Path(folder).glob("results/study/*"):
        xr.testing.assert_allclose(xr.open_zarr(path), reference, rtol=1e-9, atol=0)
    tally["wrong"] += len(store.verify())
    tally["stores"] += 1


def measure(kills: int = 1000) -> Iterator[Figure]:
    _CONTEXT.set_forkserver_preload(
        [
            "benchmarks.measuring",
            "invstore.store",
            "invstore.runs.running",
            "invstore.storage.migrations",
        ]
    )
    tally = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        reference = xr.open_zarr(Store(folder).run(STUDY, progress=False).path).load()
    while sum(tally[phase] for phase in PHASES) < kills:
        with tempfile.TemporaryDirectory() as folder:
            one_store(folder, reference, tally)
    yield Figure("SIGKILLs", sum(tally[phase] for phase in PHASES), "", at_least=kills)
    yield from (Figure(f"while {phase}", tally[phase], "") for phase in PHASES)
    yield Figure("committed cells lost", tally["lost"], "", at_most=0)
    yield Figure("cells wrong or damaged", tally["wrong"], "", at_most=0)
    yield Figure("stores whose final cube equals an uninterrupted one", tally["stores"], "")


if __name__ == "__main__":
    for figure in measure(*map(int, sys.argv[1:])):
        print(f"{figure.what}: {figure.measured}")

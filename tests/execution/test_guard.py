"""Cells that crash, hang or take too long."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from invstore import Store
from invstore.execution import driver, guard, processes
from invstore.execution.backlog import Backlog
from invstore.execution.blocks import Kit, Report
from invstore.execution.inspection import Inspector, RefusedError
from invstore.seeds import Seeds
from invstore.storage.outcomes import Configuration, Failure, Result


def test_only_the_cells_that_crash_or_take_too_long_fail_and_each_has_its_cause():
    class Fragile:
        batch = 3

        def prepare(self, setting, n):
            def compute(seeds):
                if setting["fatal"] in seeds:
                    os._exit(7) if setting["exits"] else sum(range(10**12))
                return {"value": 10 * seeds}

            return compute

    settings = {"fatal": 0, "exits": False}, {"fatal": 4, "exits": True}
    missing = [(Configuration(i, own, 1, ""), [(0, 6)]) for i, own in enumerate(settings)]
    outcomes = []
    ledger = SimpleNamespace(commit=outcomes.extend, news=dict, note=lambda *_: None)
    with driver.Driver(Kit(Fragile, timeout=0.4), None, 1) as own:
        own.execute(Backlog(missing, Seeds(6)), ledger)
    cells = [
        (o.configuration, seed, o.reason if isinstance(o, Failure) else o.values["value"][place])
        for o in outcomes
        for place, seed in enumerate(o.seeds)
    ]
    fatal = {
        (0, 0): "the cell took more than 0.4 s",
        (1, 4): "the cell killed its worker (status 7)",
    }
    assert sorted(cells) == [(i, s, fatal.get((i, s), 10 * s)) for i in (0, 1) for s in range(6)]


@pytest.mark.parametrize("where", ["one worker", "a cluster"])
def test_the_others_finish_beside_a_cell_that_hangs_and_status_names_it(
    command, where, request, monkeypatch, tmp_path
):
    def simulate(rng, method, door):
        while (method, rng.bit_generator.seed_seq.entropy) == ("b", 2) and not os.path.isdir(door):  # noqa: PTH112
            time.sleep(0.05)
        return {"x": 1}

    options = (
        {"client": request.getfixturevalue("client")} if "cluster" in where else {"workers": 1}
    )
    for module in guard, processes:
        monkeypatch.setattr(module, "SLOW_SECONDS", 0.3)
    monkeypatch.setattr(driver, "COMMIT_SECONDS", 0.1)
    monkeypatch.setattr("invstore.execution.inspection._HOLD_SECONDS", 0)
    store, door = Store(), tmp_path / "door"
    study = {"name": "a", "model": simulate, "method": [*"abc"], "door": str(door), "seeds": 50}
    store.declare(study)
    with ThreadPoolExecutor() as threads:
        run, deadline = threads.submit(store.run, "a", **options), time.monotonic() + 60
        try:
            while store.progress()[0]["pending"] > 1 or not store.remarks("a")[1]:
                assert time.monotonic() < deadline
                assert not run.done(), run.result()
                time.sleep(0.1)
            assert "a: seed=2 at method=b has taken 0:00:" in command("status").err
        finally:
            door.mkdir()
    assert (run.result().computed, command("status").err) == (150, "")


def test_a_cell_that_never_returns_ends_with_its_run():
    script = """
import os, sys, time, invstore
def endless(rng):
    print(os.getpid(), flush=True)
    time.sleep(60)
invstore.Store(sys.argv[1]).run({"model": endless, "seeds": 1})
"""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subprocess.Popen([sys.executable, "-c", script, folder], stderr=subprocess.PIPE) as process,
    ):
        child = psutil.Process(int(process.stderr.readline()))
        process.kill()
    _, alive = psutil.wait_procs([child], timeout=2)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_seeds_that_repeat_each_other_are_refused_and_coarse_timings_are_not():
    def report(first, values):
        return Report([Result(0, first + np.arange(40), {"x": values})], 1, 40, 1)

    rng, inspector = np.random.default_rng(0), Inspector(unsteady=["x"])
    for first in range(0, 4000, 40):
        inspector.examine(report(first, rng.integers(300, size=40) / 1e6))
    inspector, draws = Inspector(unsteady=["x"]), rng.random(40)
    inspector.examine(report(0, draws))
    with pytest.raises(RefusedError, match="different seeds give the same x"):
        inspector.examine(report(40, draws))

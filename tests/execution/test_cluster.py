"""Real `dask scheduler` and `dask worker` processes on loopback, far from the store's folder."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

from invstore import InvstoreError
from invstore.execution import cluster, driver
from tests.servers import free_port, wait_for_port

MODEL = """
import os, time
def simulate(rng, prior, beta, n):
    time.sleep(0.01)
    return {"value": sum(prior["values"]) + rng.random(), "process": os.getppid()}
"""
QUIET = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Machines:
    def __init__(self, folder):
        self.folder, self.processes, port = folder, [], free_port()
        wait_for_port(port, self.start("scheduler", "--port", str(port)))
        self.address = f"tcp://127.0.0.1:{port}"

    def start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *QUIET]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def worker(self):
        return self.start("worker", self.address, "--no-nanny", "--nthreads", "2")


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    machines = Machines(tmp_path_factory.mktemp("elsewhere"))
    yield machines
    for process in machines.processes:
        process.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="Under Wine the kill is at times not noticed")
def test_a_run_survives_a_killed_worker_says_that_it_waits_and_uses_a_new_one(
    machines, store, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(driver, "COMMIT_SECONDS", 0.1)
    monkeypatch.setattr(cluster, "_SILENT_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(MODEL)
    prior = {"values": np.ones(2000)}
    store.declare({"model": "model:simulate", "prior": prior, "beta": 1, "n": 1, "seeds": 400})
    first = machines.worker()
    # The client closes first, which ends the run if the test fails.
    with ThreadPoolExecutor() as threads, Client(machines.address, set_as_default=False) as client:
        run = threads.submit(store.run, "untitled", client=client)
        until(lambda: run.done() or store.progress()[0]["done"])
        caplog.clear()
        first.kill()
        until(lambda: run.done() or "The cluster has no worker" in caplog.text)
        second = machines.worker()
        assert (run.result(timeout=60).computed, run.result().failed) == (400, 0)
        assert caplog.text.count("The cluster has no worker") == 1
        plugins = client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.worker_plugins])
        assert "invstore" not in str(plugins)
    cube = store.open("untitled").squeeze()
    streams = (np.random.SeedSequence(seed, spawn_key=(1,)) for seed in range(400))
    assert cube.value.values.tolist() == [2000 + np.random.default_rng(s).random() for s in streams]
    assert set(cube.process.values) == {first.pid, second.pid}
    assert not list(machines.folder.iterdir())


def test_a_worker_with_other_numerics_is_refused(client, store, study, caplog):
    def bump(by):
        from invstore.engine import setting

        setting.VERSION += by

    one, other = client.nthreads()
    client.run(bump, 1, workers=[one])
    assert store.run(study, client=client).computed == 40
    assert f"the worker {one} is refused: it has numerics" in caplog.text
    client.run(bump, 1, workers=[other])
    with pytest.raises(InvstoreError, match="is refused: it has numerics"):
        store.run(study | {"seeds": 6}, client=client)
    assert store.progress()[0]["pending"] == 8
    client.run(bump, -1)

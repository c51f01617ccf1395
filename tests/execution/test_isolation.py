"""Blocks in child processes, with an engine of which known cells crash."""

import os
import subprocess
import sys

import numpy as np
import psutil

from invstore.execution.blocks import Block, Kit
from invstore.execution.isolation import isolated
from invstore.storage.outcomes import Configuration, Failure


def test_only_the_cells_that_crash_fail_and_each_has_its_cause(client):
    class Fragile:
        batch = 3

        def prepare(self, setting, n):
            def compute(seeds):
                if setting["fatal"] in seeds:
                    os._exit(setting["status"])
                return {"value": 10 * seeds}

            return compute

    settings = {"fatal": 0, "status": 0}, {"fatal": 2, "status": 7}
    configurations = tuple(Configuration(i, setting, 1, "") for i, setting in enumerate(settings))
    block = Block(configurations, np.arange(3), 100)
    report = client.submit(isolated, Kit(Fragile), block).result()
    cells = {
        (o.configuration, seed): o.reason if isinstance(o, Failure) else o.values["value"][place]
        for o in report.outcomes
        for place, seed in enumerate(o.seeds)
    }
    assert cells == {(i, seed): 10 * seed for i in (0, 1) for seed in range(3)} | {
        (0, 0): "the cell killed its worker (status 0)",
        (1, 2): "the cell killed its worker (status 7)",
    }


def test_a_cell_that_never_returns_ends_with_its_worker():
    worker = """
import os, time, numpy
from invstore.execution.blocks import Block, Kit
from invstore.execution.isolation import isolated
from invstore.storage.outcomes import Configuration
def endless():
    print(os.getpid(), flush=True)
    time.sleep(60)
isolated(Kit(endless), Block((Configuration(0, {}, 1, ""),), numpy.arange(1), 1))
"""
    with subprocess.Popen([sys.executable, "-c", worker], stdout=subprocess.PIPE) as process:
        child = psutil.Process(int(process.stdout.readline()))
        process.kill()
    _, alive = psutil.wait_procs([child], timeout=2)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)

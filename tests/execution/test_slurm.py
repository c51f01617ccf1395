"""The manual's recipe, with stand-ins for SLURM's programs that run jobs on this machine."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from invstore import Store
from tests.manual import examples

PROGRAMS = {
    # Only the first job has a short life.
    "sbatch": """
        export LIFETIME=$(test -s jobs && echo 1h || echo 3s)
        setsid bash -c "$(cat "$1")" >>log 2>&1 </dev/null &
        echo $! >>jobs
        echo "Submitted batch job $!"
    """,
    "scancel": 'kill -KILL -- "-$1"',
}
CHANGES = {
    '"ib0"': '"lo"',
    '"230m"': '"$LIFETIME"',
    '"5m"': '"0s"',
    "minimum_jobs=32, maximum_jobs=128": "minimum_jobs=1, maximum_jobs=1",
}
MODEL = """
import os, time
def simulate(rng, prior, beta, n):
    is_first = os.environ["LIFETIME"] == "3s"
    time.sleep(0.1 * is_first)
    return {"is_first": is_first}
"""


def listening(process, jobs):
    """The addresses on which the driver and the jobs listen."""
    addresses = set()
    for pid in process.pid, *jobs:
        with suppress(psutil.Error):
            for member in psutil.Process(pid), *psutil.Process(pid).children(recursive=True):
                sockets = member.net_connections()
                addresses |= {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
    return addresses


@pytest.mark.skipif(sys.platform != "linux", reason="SLURM runs on Linux only")
def test_the_recipe_outlives_its_workers_and_opens_no_dashboard(tmp_path, monkeypatch):
    def jobs():
        return [*map(int, Path("jobs").read_text().split())]

    monkeypatch.chdir(tmp_path)
    (recipe,) = (code for _, code in examples("clusters") if code.startswith("# slurm.py"))
    assert recipe.count('"127.0.0.1:0"') == 2
    for old, new in CHANGES.items():
        assert old in recipe
        recipe = recipe.replace(old, new)
    for name, text in PROGRAMS.items():
        Path(name).write_text(f"#!/usr/bin/env bash\n{text}")
        Path(name).chmod(0o755)
    Path("slurm.py").write_text(recipe)
    Path("model.py").write_text(MODEL)
    Path("jobs").touch()
    study = {"name": "quickstart", "model": "model:simulate", "prior": "flat", "beta": 1}
    Store().declare(study | {"n": 1, "seeds": 200})
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT", "100ms")
    addresses, deadline = set(), time.monotonic() + 90
    with subprocess.Popen([sys.executable, "slurm.py"]) as driver:
        try:
            while driver.poll() is None:
                assert time.monotonic() < deadline, Path("log").read_text()
                addresses |= listening(driver, jobs())
                time.sleep(0.5)
        finally:
            driver.kill()
            for job in jobs() if driver.returncode != 0 else ():
                subprocess.run(["scancel", str(job)], capture_output=True)
    assert (driver.returncode, len(jobs()), addresses) == (0, 2, {"127.0.0.1"})
    assert Store().progress()[0]["done"] == 200
    assert not Store().open("quickstart").is_first.all()

import json
import os
import subprocess
import sys

import psutil
import pytest
import xarray as xr

from invstore import Store


def test_a_local_cluster_listens_on_loopback_only(client):
    own = psutil.Process()
    sockets = [s for process in (own, *own.children()) for s in process.net_connections()]
    listening = {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
    if sys.platform == "win32" and not listening:
        pytest.skip("Wine does not say which process listens on a socket")
    assert listening == {"127.0.0.1"}


def test_a_cluster_gives_the_results_of_one_process(client, store, study, tmp_path):
    store.run(study, client=client)
    alone = Store(tmp_path / "alone")
    alone.run(study, workers=1)
    xr.testing.assert_allclose(store.open("study"), alone.open("study"), rtol=1e-9)


def test_the_command_line_uses_a_scheduler_and_leaves_it_running(client, command, study, tmp_path):
    (tmp_path / "study.json").write_text(json.dumps(study))
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    done = command("run", "study.json", "--scheduler", client.scheduler.address, "--format", "json")
    assert json.loads(done.out)[0]["computed"] == 40
    assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before


def test_a_script_needs_no_main_guard(study, tmp_path):
    script = f"import invstore\nprint(invstore.Store().run({study}, workers=2).computed)"
    (tmp_path / "script.py").write_text(script)
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("40\n", "")


@pytest.mark.parametrize(("own", "expected"), [({}, "1"), ({"VECLIB_MAXIMUM_THREADS": "4"}, "4")])
def test_accelerate_gets_one_thread_before_numpy_loads_unless_the_user_chose(own, expected):
    script = "import os, sys, invstore; print(os.environ[sys.argv[1]], 'numpy' in sys.modules)"
    command = [sys.executable, "-c", script, "VECLIB_MAXIMUM_THREADS"]
    environment = {k: v for k, v in os.environ.items() if k != command[-1]} | own
    assert subprocess.check_output(command, env=environment, text=True) == f"{expected} False\n"


def test_local_workers_get_the_driver_s_limit_for_accelerate(client):
    limits = client.run(os.getenv, "VECLIB_MAXIMUM_THREADS")
    assert set(limits.values()) == {os.environ["VECLIB_MAXIMUM_THREADS"]}

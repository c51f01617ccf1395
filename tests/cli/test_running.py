import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests import terminal


def save(text):
    Path("study.json").write_text(json.dumps(text))
    return "study.json"


def record(done):
    (only,) = json.loads(done.out)
    return only


def test_a_study_goes_from_declared_to_done(command, study):
    assert record(command("declare", save(study), "--format", "json"))["configurations"] == 8
    assert record(command("status", "--format", "json"))["pending"] == 40
    done = command("run", "study", "--format", "json")
    assert (done.status, record(done)["path"]) == (0, "results/study/v1.zarr")
    assert "40/40 cells" in done.err
    assert record(command("list", "--format", "json"))["done"] == 40


def test_failed_cells_exit_1_and_each_obstacle_is_explained(command):
    prior = {"kind": "gaussian", "smoothness": 0.01}
    file = save({"prior": prior, "beta": [0.25, 1], "n": [10, 1e15], "seeds": 2})
    run, status = (command(*words, "--format", "json") for words in (["run", file], ["status"]))
    assert (run.status, status.status) == (1, 0)
    for done in run, status:
        assert (record(done)["failed"], record(done)["not_applicable"]) == (2, 4)
        assert "2 failed, first at prior=gaussian, beta=1.0, n=1000000000000000" in done.err
        assert "not applicable: " in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run bad.toml", "bad.toml: priors is not a key of a declaration. Did you mean prior?"),
        ("declare bad.tml", "bad.tml: there is no such file. Did you mean bad.toml?"),
        ("run quickstrat", "Did you mean quickstart?"),
        ("status study", "no experiment study"),
        ("run quickstart --workers 0", "at least 1, not 0"),
        ("run quickstart --scheduler=", "address is empty"),
        ("--store bad.toml list", "bad.toml is a file"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(command, arguments, message):
    Path("bad.toml").write_text("priors = 1")
    done = command(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert list(Path().iterdir()) == [Path("bad.toml")]


def test_a_scheduler_that_does_not_answer_is_bad_input(command, monkeypatch):
    monkeypatch.setattr("invstore.execution.clients._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = command("run", "quickstart", "--scheduler", address)
    assert done.status == 2
    assert done.err.startswith(f"no Dask scheduler answers at {address}")


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "invstore", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "quickstart" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("workers", ["1", "2"])
def test_ctrl_c_keeps_cells_says_how_to_go_on_and_leaves_no_process(command, study, workers):
    def cells_done():
        return record(command("status", "--format", "json"))["done"]

    command("declare", save(study | {"seeds": 10**7}))
    words = ["invstore", "run", "study", "--workers", workers]
    with subprocess.Popen(
        [sys.executable, "-m", *words], stderr=subprocess.PIPE, text=True, **terminal.OWN
    ) as process:
        try:
            while not (committed := cells_done()):
                assert process.poll() is None
                time.sleep(0.2)
            children = psutil.Process(process.pid).children(recursive=True)
            terminal.press_ctrl_c(process)
            _, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    _bar, message = err.splitlines()
    assert message.endswith(" ".join(words))
    assert cells_done() >= committed
    _, alive = psutil.wait_procs(children, timeout=0.5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_scattered_failures_are_one_line_and_rates_says_that_it_left_them_out(command):
    Path("odd.py").write_text(
        "def model(rng, prior, beta, n):\n"
        "    assert rng.bit_generator.seed_seq.entropy % 2, 'even'\n"
        "    return {'error': 1 / n}\n"
    )
    Path("odd.toml").write_text('model="odd:model"\nprior="a"\nbeta=1\nn=[10,100]\nseeds=6')
    lines = [line for line in command("run", "odd.toml").err.splitlines() if "even" in line]
    assert lines == ["odd: 6 failed, first at prior=a, beta=1.0, n=10: AssertionError: even"]
    assert "Left out: 0 pending and 6 failed cells." in command("rates", "odd").err

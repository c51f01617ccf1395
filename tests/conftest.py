import sys
from typing import NamedTuple

import pytest

from invstore import Store
from invstore.cli.app import main
from invstore.execution.clients import local_cluster


class Exit(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def study():
    """8 configurations and 40 cells."""
    return {
        "name": "study",
        "operator": "volterra",
        "prior": {"kind": "gaussian", "smoothness": [1, 2]},
        "beta": [1, 2],
        "n": [100, 1000],
        "seeds": 5,
    }


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["invstore", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return Exit(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as client:
        yield client

import gc
import os
import signal
import sys
import uuid
from importlib.util import find_spec
from typing import NamedTuple

import pytest

from invstore import Store
from invstore.cli.app import main
from invstore.execution.clients import local_cluster
from tests import servers

# A shell's background job starts with Ctrl-C ignored, and some tests wait for one.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Many libraries are loaded, and looking through them for garbage takes a twentieth of the time.
gc.set_threshold(50_000)

if sys.platform == "win32":
    import _winapi

    del _winapi.CopyFile2  # Wine lacks it, and `shutil` copies as well without.


class Exit(NamedTuple):
    status: int
    out: str
    err: str


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("INVSTORE_CI") else pytest.skip)(f"{what} is missing")


@pytest.fixture(autouse=True)
def no_real_store(monkeypatch):
    """Whoever runs the tests may have a store of their own in the environment."""
    for name in "INVSTORE_CATALOG", "INVSTORE_RESULTS":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def new_database():
    require(servers.postgresql_programs() and find_spec("psycopg"), "PostgreSQL")
    with servers.postgresql() as database:
        yield database


@pytest.fixture(scope="session")
def s3_environment():
    require(find_spec("moto") and find_spec("s3fs"), "The S3 server, moto,")
    with servers.s3() as environment:
        yield environment


@pytest.fixture
def bucket(s3_environment, monkeypatch):
    """The URL of a new bucket."""
    import s3fs

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_environment.items():
        monkeypatch.setenv(name, value)
    name = uuid.uuid4().hex
    s3fs.S3FileSystem(endpoint_url=s3_environment["AWS_ENDPOINT_URL"]).mkdir(name)
    return f"s3://{name}"


@pytest.fixture(params=["sqlite", "postgresql", "s3"])
def place(request, tmp_path):
    """The arguments of a new store on each back end."""
    options = {"path": tmp_path / "store"}
    if request.param == "postgresql":
        options["catalog"] = request.getfixturevalue("new_database")()
    if request.param == "s3":
        options["results"] = f"{request.getfixturevalue('bucket')}/results"
    return options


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
        gc.unfreeze()  # The program expects to end here.
        return Exit(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as client:
        yield client

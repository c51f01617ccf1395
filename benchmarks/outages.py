"""PostgreSQL, and then S3, are away for 30 s in the middle of a run on two workers."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE
from unittest import mock

import numpy as np
import s3fs
import tomli_w

from benchmarks.measuring import Figure
from invstore import Store
from tests import servers

STUDY = {"name": "study", "prior": "gaussian", "beta": [1, 2], "n": [1e4, 1e6], "seeds": 300_000}


def disturbed(folder: str, relay: servers.Relay, **place: str) -> tuple[Store, str]:
    """The store after the run, and what that wrote to stderr."""
    Path(folder, "study.toml").write_text(tomli_w.dumps(STUDY))
    options = [word for name, url in place.items() for word in (f"--{name}", url)]
    command = [sys.executable, "-m", "invstore", *options, "run", "study.toml", "--workers", "2"]
    store = Store(folder, **place)
    with subprocess.Popen(command, cwd=folder, stdout=PIPE, stderr=PIPE, text=True) as run:
        while run.poll() is None and not any(row["done"] for row in store.progress()):
            time.sleep(0.2)
        assert store.progress()[0]["pending"], "the run was over too soon"
        relay.cut(30)
        told = run.communicate()[1]
    assert not run.returncode, told
    return store, told


def measure() -> Iterator[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.postgresql() as database,
        servers.s3() as environment,
        servers.Relay(database()) as to_database,
        servers.Relay(environment["AWS_ENDPOINT_URL"]) as to_bucket,
    ):
        calm = Store(folder)
        calm.run(STUDY, progress=False)
        expected = calm.open("study").to_dataarray().values
        far = dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"], to_bucket.url)
        usual = {name: v for name, v in os.environ.items() if not name.startswith("AWS_")}
        cases = {
            "PostgreSQL": (to_database, {"catalog": to_database.url}),
            "S3": (to_bucket, {"results": "s3://lab/results"}),
        }
        for name, (relay, place) in cases.items():
            with (
                tempfile.TemporaryDirectory() as own,
                mock.patch.dict(os.environ, usual | environment | far, clear=True),
            ):
                s3fs.S3FileSystem().makedirs("lab", exist_ok=True)
                store, told = disturbed(own, relay, **place)
                found = store.open("study").to_dataarray().values
                wrong = (~np.isclose(found, expected, 1e-9, 0)).sum() + len(store.verify())
            yield Figure(f"{name}: lines that tell of the wait", told.count("Waiting"), "", 1)
            yield Figure(f"{name}: numbers that are wrong or missing", wrong, "", at_most=0)

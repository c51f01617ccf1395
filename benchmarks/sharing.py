"""Several runs of one study at once: eight on a new store, and two for fifty commits."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from typing import Any
from unittest import mock

from benchmarks import trivial
from benchmarks.measuring import Figure
from invstore.execution import blocks, driver
from invstore.storage.commits import Run
from invstore.store import Store
from tests import servers

_SPEED = 5  # Blocks and commits are this much shorter than usual, and keep their proportion.
_CELL_SECONDS = 1e-4


def eight(name: str, catalog: str | None) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "invstore", *(["--catalog", catalog] if catalog else [])]
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command += ["run", "quickstart", "--workers", "1"]
        runs = [subprocess.Popen(command, cwd=folder, **quiet) for _ in range(8)]
        errors = sum(run.wait() != 0 for run in runs)
        store = Store(folder, catalog=catalog)
        results = sum(run["computed"] for run in store.log()) / store.progress()[0]["cells"]
        errors += len(store.verify())
    yield Figure(f"eight runs on {name}: errors", errors, "", at_most=0)
    yield Figure("results for each cell", results, "", at_least=1, at_most=1)


class Slow:
    batch, cells = 20, 0

    def prepare(self, *_: Any) -> Callable[[Any], dict[str, Any]]:
        def compute(seeds: Any) -> dict[str, Any]:
            time.sleep(_CELL_SECONDS * seeds.size)
            Slow.cells += seeds.size
            return {"radius": seeds}

        return compute


def one_of_two(folder: str, study: dict[str, Any]) -> tuple[int, int]:
    """The cells that it computed, and its commits."""
    driver.COMMIT_SECONDS, blocks.SECONDS = driver.COMMIT_SECONDS / _SPEED, blocks.SECONDS / _SPEED
    trivial.Trivial = Slow
    with mock.patch.object(Run, "commit", autospec=True, side_effect=Run.commit) as commit:
        trivial.run(folder, study)
    return Slow.cells, commit.call_count


def two(what: str, study: dict[str, Any]) -> Iterator[Figure]:
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2, context) as pool:
        cells, commits = map(
            sum, zip(*pool.map(one_of_two, [folder] * 2, [study] * 2), strict=True)
        )
        twice = cells / Store(folder).progress()[0]["done"] - 1
    yield Figure(
        f"two runs of {what}, {commits} commits in all: done twice", 100 * twice, "%", at_most=15
    )


def measure() -> Iterator[Figure]:
    yield from eight("SQLite", None)
    if servers.postgresql_programs() and find_spec("psycopg"):
        with servers.postgresql(durable=True) as database:
            yield from eight("PostgreSQL", database())
    else:
        yield Figure(
            "eight runs on PostgreSQL, which is not installed", float("nan"), "", at_most=0
        )
    yield from two("90 configurations", trivial.study(3, 3, 3600))
    yield from two("one configuration", trivial.study(1, 1, 324_000) | {"n": 10})

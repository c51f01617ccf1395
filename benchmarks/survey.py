"""Runs 200 random declarations at a small and a large n, and lists the slow and the failed."""

import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.declarations import declaration
from benchmarks.measuring import Figure, seconds
from invstore import Store

COUNT, SLOWEST = 200, 10


def outcome(index: int) -> tuple[float, list[str], list[str]]:
    """The seconds, the reasons of the cells that are out of reach, and those of any crash."""
    with tempfile.TemporaryDirectory() as folder:
        store, study = Store(folder), declaration(index)
        taken = seconds(lambda: store.run(study, workers=1, progress=False))
        failures = store.failures()
    refused = failures["traceback"].str.contains("LimitError").astype(bool)
    if len(failures):
        print(f"declaration({index}):", *{*failures["reason"]}, file=sys.stderr)
    return taken, list(failures["reason"][refused]), list(failures["reason"][~refused])


def measure() -> Iterator[Figure]:
    with ProcessPoolExecutor() as pool:
        times, refusals, crashes = zip(*pool.map(outcome, range(COUNT)), strict=True)
    finished = sum(
        not (refused or crashed) for refused, crashed in zip(refusals, crashes, strict=True)
    )
    yield Figure("declarations that crash", sum(map(bool, crashes)), "", at_most=0)
    yield Figure("declarations that run to the end", 100 * finished / COUNT, "%", at_least=90)
    for name, share in {"the median": 0.5, "the 90th percentile": 0.9}.items():
        yield Figure(f"{name}, for two cells", np.quantile(times, share), "s")
    for index in np.argsort(times)[::-1][:SLOWEST]:
        yield Figure(f"declaration({index})", times[index], "s")

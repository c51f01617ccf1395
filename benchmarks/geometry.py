"""Beyond the eigenbasis: the cost of a dense cell, memory, and the exponents of three studies."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import invstore
from benchmarks.measuring import Figure, engine_seconds
from invstore.engine import memory

GAUSSIAN = {"kind": "gaussian", "smoothness": 2}
DB4 = {"prior": GAUSSIAN | {"basis": {"kind": "wavelet", "name": "db4"}}}
BASE = {"operator": "convolution", "prior": GAUSSIAN, "beta": 2, "seeds": 2000}
LARGE, SMALL = {"from": 1e8, "to": 1e12, "points": 9}, {"from": 1e2, "to": 1e4, "points": 5}
DENSE = {
    "db4 on the grid, n from 10⁸ to 10¹²": (DB4, LARGE),
    "db4 on the grid, n = 10⁴ alone": (DB4, 10**4),
    "db4 on the grid, n = 10¹² alone": (DB4, 10**12),
    "Gauss nodes, n from 100 to 10⁴": ({"design": "gauss"}, SMALL),
    "Gauss nodes and db4, n from 100 to 10⁴": (DB4 | {"design": "gauss"}, SMALL),
}
PLANAR = {"d = 2": {"kind": "convolution", "dim": 2}, "radon": "radon"}
RANDOM = """
import invstore
study = {"design": "random", "prior": %r, "beta": 2, "n": 10**6, "seeds": 1}
assert invstore.Store(".").run(study, workers=1).computed == 1
"""


def cold_seconds(study: dict[str, Any]) -> float:
    """The least of three times, each with nothing left from before."""
    times = []
    for _ in range(3):
        memory.forget()
        times.append(engine_seconds(study)[0])
    return min(times)


def peak_megabytes(script: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen([sys.executable, "-c", script], cwd=folder) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError("the run failed")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def exponents() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        store = invstore.Store(folder)

        def rates(study: Any) -> Any:
            name = store.run(study, workers=1, progress=False).name
            return store.open(name).invstore.rates(metric="error")

        wavelets = rates("wavelets").exponent.squeeze()
        for prior, expected in {"db4": 0.286, "haar": 0.14}.items():
            found = wavelets.sel(prior=prior).item()
            yield Figure(f"{prior}: exponent of error", found, "", expected - 0.02, expected + 0.02)
        for label, operator in PLANAR.items():
            study = BASE | {"model": "white_noise", "operator": operator, "seeds": 200}
            study |= {"beta": [1, 2], "n": {"from": 1e6, "to": 1e10, "points": 5}}
            fitted = rates(study | {"prior": {"kind": "gaussian", "smoothness": [1, 2]}})
            gap = float(np.abs(fitted.exponent - fitted.predicted).max())
            yield Figure(f"{label}: largest gap of 4 exponents to theory", gap, "", at_most=0.02)


def measure() -> Iterator[Figure]:
    # First, since a child's peak memory starts at that of its parent.
    for label, prior in {"eigenbasis": GAUSSIAN, "db4": DB4["prior"]}.items():
        peak = peak_megabytes(RANDOM % prior)
        yield Figure(f"random design at n = 10⁶, {label}: peak memory", peak, "MB", at_most=1000)
    with threadpool_limits(1):
        for label, (keys, n) in DENSE.items():
            ratio = cold_seconds(BASE | keys | {"n": n}) / cold_seconds(BASE | {"n": n})
            yield Figure(f"dense over decoupled: {label}", ratio, at_most=10)
    yield from exponents()

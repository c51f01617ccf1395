"""The time of a default `fit` against scikit-learn's Gaussian process, and on a million rows."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import invstore
from benchmarks.fit_accuracy import AT, peer, simulate
from benchmarks.measuring import Figure, seconds


def speed(truth: str) -> Iterator[Figure]:
    x, y = simulate(truth, "identity", 1, 2000)
    own = seconds(lambda: invstore.fit(x[0], y[0]).predict(AT), 5)
    yield Figure(f"2,000 rows of the {truth}, with a band", own, "s")
    yield Figure("its speed over scikit-learn's", peer(x, y, "identity")[1] / own, at_least=100)


def size() -> Iterator[Figure]:
    x, y = (values[0] for values in simulate("chirp", "identity", 1, 10**6))
    tenth = seconds(lambda: invstore.fit(x[: 10**5], y[: 10**5]).predict(AT), 3)
    whole = seconds(lambda: invstore.fit(x, y).predict(AT))
    yield Figure("10⁶ rows of the chirp", whole, "s")
    yield Figure("its time a row over that of 10⁵ rows", whole / tenth / 10, at_most=1.5)
    # A process of its own starts the command, so that the peak is that of no earlier child.
    watch = (
        "import resource, subprocess, sys; subprocess.check_output(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as folder:
        path, peaks = Path(folder, "chirp.csv"), []
        pd.DataFrame({"x": x, "y": y}).to_csv(path, index=False)
        fit = [sys.executable, "-m", "invstore", "fit", path, "--x", "x", "--y", "y"]
        command = [sys.executable, "-c", watch, *fit]
        taken = seconds(lambda: peaks.append(int(subprocess.check_output(command))))
    yield Figure("invstore fit on them as a file, whole process", taken, "s")
    unit = 1 if sys.platform == "darwin" else 1024
    yield Figure("its peak memory", peaks[0] * unit / 1e6, "MB", at_most=500)


def measure() -> Iterator[Figure]:
    with threadpool_limits(1):
        yield from speed("sine")
        yield from speed("chirp")
        yield from size()

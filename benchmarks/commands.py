"""Every command as a whole process, and every accessor method, on a small and a large store."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from benchmarks.measuring import Figure, seconds
from invstore import Store

STUDY = {
    "name": "study",
    "operator": "poisson",
    "prior": {"kind": "gaussian", "smoothness": [0.7, 1.3, 2.2]},
    "beta": [0.9, 1.6, 2.7],
    "n": {"from": 300, "to": 3e10, "points": 11},
}
BASELINE = "gaussian(smoothness=1.3)"
COMMANDS = [
    "run study",
    "list",
    "status",
    "runs",
    "query prior=gaussian n>=1e6",
    "summary study",
    "rates study",
    f"compare study --baseline {BASELINE}",
    "sample-size study --target 0.1",
    "plot study",
    "report study",
    "export study --output cells.parquet",
    "check study",
    "fit data.csv --x x --y y",
    "verify",
    "gc",
    "remove study",
]
METHODS = {
    "summary": lambda accessor: accessor.summary().compute(),
    "rates": lambda accessor: accessor.rates(),
    "compare": lambda accessor: accessor.compare(BASELINE).compute(),
    "sample_size": lambda accessor: accessor.sample_size(0.1).compute(),
    "plot.rates": lambda accessor: accessor.plot.rates(),
    "plot.slopes": lambda accessor: accessor.plot.slopes(),
    "plot.adaptation": lambda accessor: accessor.plot.adaptation(),
    "plot.coverage": lambda accessor: accessor.plot.coverage(),
}


def timings(seeds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        store, x = Store(folder), np.linspace(0, 1, 10 * seeds)
        store.run(STUDY | {"seeds": seeds}, workers=1, progress=False)
        table = np.column_stack(
            [x, np.sin(7 * x) + np.random.default_rng(0).normal(0, 0.2, x.size)]
        )
        np.savetxt(Path(folder, "data.csv"), table, delimiter=",", header="x,y", comments="")
        accessor = store.open("study").invstore
        found = {f"{name}()": seconds(partial(call, accessor)) for name, call in METHODS.items()}
        pyplot.close("all")
        for line in COMMANDS:
            command = [sys.executable, "-m", "invstore", *line.split()]
            run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
            found[f"invstore {line.split()[0]}"] = seconds(run)
    return found


def measure() -> Iterator[Figure]:
    small, large = timings(10), timings(10_000)
    for name in small:
        yield Figure(f"{name}, on 10³ cells", small[name], "s")
        yield Figure(f"{name}, on 10⁶ cells", large[name], "s")

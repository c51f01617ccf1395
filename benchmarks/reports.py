"""From a million stored cells to a page, a figure or a file, as whole processes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, command_seconds
from invstore import Store

COMMON = {"operator": "volterra", "n": {"from": 1e3, "to": 1e7, "points": 10}}
PRIORS = {"kind": "gaussian", "smoothness": [0.5, 0.75, 1, 1.5, 2, 3], "scale": [1, 10]}
STUDIES = {
    "deep": {"prior": {"kind": "gaussian", "smoothness": [1, 2]}, "beta": [1, 2], "seeds": 25_000},
    # Fills every panel, legend and table that a report has room for.
    "wide": {
        "prior": PRIORS,
        "beta": [0.5, 1, 1.5, 2, 3],
        "sigma": [0.1, 0.2, 0.5, 1, 2, 5],
        "seeds": 280,
    },
}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:

        def timed(*arguments: str) -> float:
            return command_seconds("--store", folder, *arguments)

        for name, study in STUDIES.items():
            command_seconds(
                "--store", folder, "run", "study.json", study=COMMON | study | {"name": name}
            )
            cells = Store(folder).progress(name)[0]["done"]
            page, what = Path(folder, "page.html"), f"report on a {name} grid of {cells:,} cells"
            yield Figure(what, timed("report", name, "--output", str(page)), "s", at_most=10)
            yield Figure("its size", page.stat().st_size / 1e6, "MB", at_most=2)
        for command in ("rates", "plot"):
            yield Figure(f"{command} on the deep grid", timed(command, "deep"), "s")
        for suffix in ("csv", "zarr"):
            seconds = timed("export", "deep", "--output", f"cells.{suffix}")
            yield Figure(f"export to {suffix}", seconds, "s")

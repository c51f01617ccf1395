"""One bit of a catalog is flipped at a time. For fewer: python -m benchmarks.flips 100"""

import logging
import sqlite3
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.measuring import Figure
from invstore import InvstoreError, Store

STUDY = {
    "name": "study",
    "truth": {"kind": "coefficients", "values": list(range(20))},
    "prior": {"kind": "gaussian", "smoothness": [0.01, 1, 2]},
    "beta": [0.25, 1, 2],
    "n": [10, 100, 1000, 1e15],
}
READERS: list[Callable[[Store], Any]] = [
    lambda store: store.open("study").load(),
    lambda store: store.open("study", 1).load(),
    lambda store: store.query(beta=1, n=slice(100, None)).load(),
    lambda store: store.experiments(),
    lambda store: store.runs(),
    lambda store: store.failures(),
    lambda store: store.timings("study"),
    lambda store: store.configuration("study", prior="gaussian(smoothness=1)", beta=1, n=10),
]
KINDS = ["right", "error", "incomplete", "traceback", "wrong"]


def compared(found: Any, sound: Any) -> str:
    """A cube is incomplete if it only lacks cells, and so is any table of counts that differs."""
    if isinstance(found, xr.Dataset):
        numbers, expected = (cube.drop_vars("status").reset_coords() for cube in (found, sound))
        is_part = numbers.combine_first(expected).equals(expected)
        return "right" if found.identical(sound) else "incomplete" if is_part else "wrong"
    if isinstance(found, pd.DataFrame):
        return "right" if found.equals(sound) else "incomplete"
    return "right" if found == sound else "wrong"


def outcome(store: Store, expected: list[Any]) -> tuple[str, bool]:
    """The worst that reading gives, and whether `verify` passes."""
    kinds = []
    for read, sound in zip(READERS, expected, strict=True):
        try:
            kinds.append(compared(read(store), sound))
        except Exception as error:
            kinds.append("error" if isinstance(error, InvstoreError) else "traceback")
    try:
        passes = not store.verify()
    except InvstoreError:
        passes = False
    return max(kinds, key=KINDS.index), passes


def measure(flips: int = 1000) -> Iterator[Figure]:
    """Half of them anywhere but in empty space, and half in the extents, which locate the cells."""
    logging.disable(logging.WARNING)
    tally, rng = Counter[tuple[str, bool]](), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        store, file = Store(folder), Path(folder, "catalog.db")
        for seeds in 3, 7:
            store.run(STUDY | {"seeds": seeds}, workers=1, progress=False)
        expected, sound = [read(store) for read in READERS], np.fromfile(file, np.uint8)
        with closing(sqlite3.connect(file)) as database:
            query = "SELECT rootpage FROM sqlite_schema WHERE name = 'extents'"
            (page,), (size,) = (database.execute(q).fetchone() for q in (query, "PRAGMA page_size"))
        used = np.flatnonzero(np.convolve(sound > 0, np.ones(5), "same"))
        for flip in range(flips):
            harmed = sound.copy()
            place = rng.choice(used[used // size == page - 1] if flip % 2 else used)
            harmed[place] ^= 1 << int(rng.integers(8))
            harmed.tofile(file)
            tally[outcome(Store(folder), expected)] += 1
    yield Figure("bits flipped", tally.total(), "", at_least=flips)
    missed = sum(n for (kind, passes), n in tally.items() if passes and kind != "right")
    yield Figure("that verify finds", sum(n for (_, passes), n in tally.items() if not passes), "")
    yield Figure("that change any answer, and that verify passes", missed, "", at_most=0)
    yield Figure("that give a wrong number before verify", tally["wrong", False], "", at_most=0)
    yield Figure("that hide cells before verify", tally["incomplete", False], "")
    yield Figure("that give a traceback", tally["traceback", False], "", at_most=0)


if __name__ == "__main__":
    for figure in measure(*map(int, sys.argv[1:])):
        print(f"{figure.what}: {figure.measured}")

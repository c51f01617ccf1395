"""The disk that a study takes when its seeds are added in 200 steps."""

import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from unittest import mock

from benchmarks.measuring import Figure
from invstore import Store
from invstore.storage import collection

STUDY = {"name": "study", "prior": "gaussian", "beta": [1, 2, 3, 4], "n": [100, 1000]}


def size(folder: str) -> int:
    return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        for step in range(1, 201):
            store.run(STUDY | {"seeds": 250 * step}, workers=1, progress=False)
        data = sum(variable.nbytes for variable in store.open("study").drop_vars("status").values())
        yield Figure("the data", data / 1e6, "MB")
        yield Figure("the store over the data, before gc", size(folder) / data)
        for weeks in 1, 2:
            later = collection.now() + timedelta(weeks=weeks, hours=1)
            with mock.patch.object(collection, "now", return_value=later):
                store.gc()
            yield Figure(f"after a plain gc in week {weeks}", size(folder) / data, at_most=4)

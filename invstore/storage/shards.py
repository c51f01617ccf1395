"""The bytes of a Zarr shard over (cell, metric) whose blocks lie metric after metric.

Zarr reads such a file, but spends a request and a task on each block. In this order a stretch of
one metric is one range of bytes.
"""

import math
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from invstore.seeds import Ints
from invstore.storage.files import Files

Floats = NDArray[np.float64]


class Shard:
    def __init__(self, files: Files, name: str, shape: tuple[int, int], block: int) -> None:
        self._files, self._name, self._block = files, name, block
        self._count, self._metrics = math.ceil(shape[0] / block), shape[1]
        self._record = np.dtype([("values", "<f8", (block,)), ("checksum", "<u4")])

    def write(self, values: Floats) -> None:
        """Takes a row for each metric."""
        index, size = self._index(), self._metrics * self._count * self._record.itemsize
        content = np.zeros(size + len(index), np.uint8)
        content[size:] = np.frombuffer(index, np.uint8)
        records = content[:size].view(self._record)
        blocks = records["values"].reshape(self._metrics, self._count, -1, copy=False)
        for place, first in enumerate(range(0, values.shape[1], self._block)):
            part = values[:, first : first + self._block]
            blocks[:, place, : part.shape[1]] = part
        records["checksum"] = _checksums(records)
        self._files.write(self._name, content.data)

    def check_index(self) -> None:
        index = self._index()
        if self._files.required(self._name, -len(index)) != index:
            raise self._files.damage(self._name, "does not match its checksum")

    def read(self, metrics: Ints, blocks: Ints) -> Floats:
        """A row for each of these metrics, with these blocks one after another."""
        wanted, size = (metrics[:, None] * self._count + blocks).ravel(), self._record.itemsize
        values, done = np.empty((wanted.size, self._block)), 0
        for run in np.split(wanted, np.flatnonzero(np.diff(wanted) != 1) + 1):
            start = int(run[0]) * size
            content = self._files.required(self._name, start, start + run.size * size)
            records = np.frombuffer(content, self._record, len(content) // size)
            if records.size < run.size or _checksums(records) != records["checksum"].tolist():
                raise self._files.damage(self._name, "does not match its checksum")
            values[done : done + records.size] = records["values"]
            done += records.size
        return values.reshape(metrics.size, -1)

    def _index(self) -> bytes:
        """The offset and the length of each block, by cell and then by metric."""
        places = np.arange(self._metrics * self._count).reshape(self._metrics, -1).T
        pairs = np.stack([places, np.ones_like(places)], axis=-1) * self._record.itemsize
        index = pairs.astype("<u8").tobytes()
        return index + int(google_crc32c.value(index)).to_bytes(4, "little")


def _checksums(records: NDArray[Any]) -> list[int]:
    return [google_crc32c.value(block.view(np.uint8)) for block in records["values"]]

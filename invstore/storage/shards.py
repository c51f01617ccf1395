"""A table of numbers as one Zarr shard over (cell, metric), its blocks metric after metric.

Zarr reads such a file, but spends a request and a task on each block. In this order a stretch of
one metric is one range of bytes.
"""

import json
import math
from collections.abc import Sequence
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from invstore.seeds import Ints, even_step
from invstore.storage.files import METADATA, Files, checksum

Floats = NDArray[np.float64]

BLOCK_ROWS = 2**13
_SHARD = "c.0.0"


def block_rows(rows: int) -> int:
    return even_step(rows, BLOCK_ROWS)


def write_table(
    files: Files, path: str, parts: Sequence[Floats], dimensions: tuple[str, str], **attributes: Any
) -> str:
    """Stores the parts, each with a row for each column. Returns the metadata's checksum."""
    shape = rows, columns = sum(part.shape[1] for part in parts), len(parts[0])
    block = block_rows(rows)
    files.create_array(
        path,
        shape=shape,
        dtype="f8",
        chunks=(block, 1),
        shards=(block * math.ceil(rows / block), columns),
        fill_value=np.nan,
        dimension_names=dimensions,
        attributes=attributes,
    )
    Shard(files, f"{path}/{_SHARD}", shape, block).write(parts)
    return checksum(files.read(f"{path}/{METADATA}"))


class Table:
    """Reads what `write_table` has stored."""

    def __init__(self, files: Files, path: str, expected: str) -> None:
        metadata = json.loads(files.checked(f"{path}/{METADATA}", expected))
        self._files, self._path, self._rows = files, path, metadata["shape"][0]
        self._block = metadata["codecs"][0]["configuration"]["chunk_shape"][0]
        self._shard = Shard(files, f"{path}/{_SHARD}", metadata["shape"], self._block)
        self._shard.check_index()

    def read(self, columns: Sequence[int], starts: Ints, stops: Ints) -> tuple[Floats, Ints]:
        """A row for each column that has these stretches in it, and where each of them starts."""
        if starts.min() < 0 or stops.max() > self._rows:
            raise self._files.damage(self._path, "is shorter than the catalog says")
        block = self._block
        edges = np.zeros(self._rows // block + 2, np.int64)
        np.add.at(edges, starts // block, 1)
        np.add.at(edges, (stops - 1) // block + 1, -1)
        needed = np.flatnonzero(edges.cumsum())
        places = needed.searchsorted(starts // block) * block + starts % block
        return self._shard.read(np.array(columns), needed), places


class Shard:
    def __init__(self, files: Files, name: str, shape: tuple[int, int], block: int) -> None:
        self._files, self._name, self._block = files, name, block
        self._count, self._metrics = math.ceil(shape[0] / block), shape[1]
        self._record = np.dtype([("values", "<f8", (block,)), ("checksum", "<u4")])

    def write(self, parts: Sequence[Floats]) -> None:
        """Each part has a row for each metric, and the cells that follow the last part's."""
        index, size = self._index(), self._metrics * self._count * self._record.itemsize
        content = np.zeros(size + len(index), np.uint8)
        content[size:] = np.frombuffer(index, np.uint8)
        records = content[:size].view(self._record)
        blocks = records["values"].reshape(self._metrics, self._count, -1, copy=False)
        done = 0
        for part in parts:
            while part.size:
                place, first = divmod(done, self._block)
                piece, part = part[:, : self._block - first], part[:, self._block - first :]
                blocks[:, place, first : first + piece.shape[1]] = piece
                done += piece.shape[1]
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

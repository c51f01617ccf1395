"""Segments: immutable Zarr arrays over (cell, metric), each one file beside its metadata.

The file is a shard. Its blocks hold a stretch of one metric and have a checksum each, so that a
read touches only the metrics and the stretches that it needs.
"""

import json
import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.seeds import Ints, even_step
from invstore.storage import tables
from invstore.storage.files import METADATA, Files, checksum
from invstore.storage.outcomes import Result
from invstore.storage.shards import Floats, Shard
from invstore.storage.statements import by_id, now, stamp, update, whole

BLOCK_ROWS = 2**13
_FOLDER = "_segments"  # No experiment's name starts with an underscore.
_SHARD = "c.0.0"


class Segment(NamedTuple):
    name: str
    rows: int
    variables: list[str]
    checksum: str


IS_USED = tables.segments.c.unused_since.is_(None)


def used(connection: Connection, *conditions: Any, newest: int | None = None) -> dict[int, Segment]:
    """Those that extents may point at, the oldest first."""
    query = tables.segments.select().where(IS_USED, *conditions).limit(newest)
    return _listed(whole(connection, query.order_by(tables.segments.c.id.desc()))[::-1])


def with_ids(connection: Connection, ids: Sequence[int]) -> dict[int, Segment]:
    return _listed(by_id(connection, tables.segments, ids).values())


def _listed(rows: Iterable[Any]) -> dict[int, Segment]:
    return {row.id: Segment(row.name, row.rows, row.variables, row.checksum) for row in rows}


def folder(name: str) -> str:
    return f"{_FOLDER}/{name}"


def write_results(files: Files, name: str, results: Sequence[Result]) -> Segment:
    """Stores results of one kind, their cells one after another."""
    variables = list(results[0].values)
    values = np.empty((len(variables), sum(result.seeds.size for result in results)))
    for row, variable in zip(values, variables, strict=True):
        np.concatenate([result.values[variable] for result in results], out=row)
    return write(files, name, variables, values)


def write(files: Files, name: str, variables: list[str], values: Floats) -> Segment:
    """Stores a row of values for each variable, durably."""
    path, rows = folder(name), values.shape[1]
    block = block_rows(rows)
    with files.translated(path):
        files.create_array(
            path,
            shape=(rows, len(variables)),
            dtype="f8",
            chunks=(block, 1),
            shards=(block * math.ceil(rows / block), len(variables)),
            fill_value=np.nan,
            dimension_names=("cell", "metric"),
            attributes={"variables": list(variables)},
        )
        Shard(files, f"{path}/{_SHARD}", (rows, len(variables)), block).write(values)
        files.sync(path)
        return Segment(name, rows, variables, checksum(files.read(f"{path}/{METADATA}")))


class Reader:
    def __init__(self, files: Files, segment: Segment) -> None:
        self._files, self._segment, self._path = files, segment, folder(segment.name)
        metadata = json.loads(files.checked(f"{self._path}/{METADATA}", segment.checksum))
        self._block = metadata["codecs"][0]["configuration"]["chunk_shape"][0]
        self._shard = Shard(files, f"{self._path}/{_SHARD}", metadata["shape"], self._block)
        self._shard.check_index()

    def read(self, names: Sequence[str], starts: Ints, stops: Ints) -> tuple[Floats, Ints]:
        """A row for each variable that has these stretches in it, and where each of them starts."""
        if starts.min() < 0 or stops.max() > self._segment.rows:
            raise self._files.damage(self._path, "is shorter than the catalog says")
        block = self._block
        edges = np.zeros(self._segment.rows // block + 2, np.int64)
        np.add.at(edges, starts // block, 1)
        np.add.at(edges, (stops - 1) // block + 1, -1)
        needed = np.flatnonzero(edges.cumsum())
        columns = np.array([self._segment.variables.index(name) for name in names])
        places = needed.searchsorted(starts // block) * block + starts % block
        return self._shard.read(columns, needed), places


def block_rows(rows: int) -> int:
    return even_step(rows, BLOCK_ROWS)


def use(connection: Connection, own: int, segment: Segment) -> None:
    """Records that extents point at the segment from now on."""
    facts = segment._asdict() | {"unused_since": None, "stamp": stamp(connection)}
    update(connection, tables.segments, tables.segments.c.id == own, **facts)


def retire(connection: Connection, since: datetime | None = None) -> None:
    """Starts the grace period of the segments that no extent points at any more."""
    table = tables.segments
    needed = sql.exists().where(tables.extents.c.segment_id == table.c.id)
    update(connection, table, IS_USED, ~needed, unused_since=since or now())

"""Segments: immutable Zarr arrays over (cell, metric), each one file beside its metadata.

The file is a shard. Its blocks hold a stretch of one metric and have a checksum each, so that a
read touches only the metrics and the stretches that it needs.
"""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
import zarr
from numpy.typing import NDArray
from sqlalchemy import Connection
from zarr.storage import StorePath

from invstore.seeds import Ints, spans
from invstore.storage import tables
from invstore.storage.catalog import now, stamp
from invstore.storage.files import METADATA, Files, checksum

Floats = NDArray[np.float64]

BLOCK_ROWS = 2**13
_FOLDER = "_segments"  # No experiment's name starts with an underscore.
_SHARD = "c.0.0"
# Zarr reads what is missing as the fill value. This one is no result, so it gives the loss away.
_MISSING = -8.314159265358979e307


class Segment(NamedTuple):
    name: str
    rows: int
    variables: list[str]
    checksum: str


ALL = sql.select(*tables.segments.c["id", *Segment._fields])
USED = ALL.where(tables.segments.c.unused_since.is_(None))


def by_id(rows: Sequence[Any]) -> dict[int, Segment]:
    """Rows of `ALL` or `USED` as segments."""
    return {own: Segment(*fields) for own, *fields in rows}


def folder(name: str) -> str:
    return f"{_FOLDER}/{name}"


def write(files: Files, name: str, variables: list[str], values: Floats) -> Segment:
    """Stores a row of values for each variable, durably."""
    path, rows = folder(name), values.shape[1]
    block = block_rows(rows)
    with files.translated(path):
        array = files.create_array(
            path,
            shape=(rows, len(variables)),
            dtype="f8",
            chunks=(block, 1),
            shards=(block * math.ceil(rows / block), len(variables)),
            fill_value=_MISSING,
            dimension_names=("cell", "metric"),
            attributes={"variables": list(variables)},
        )
        array[...] = values.T
        files.sync(path)
        return Segment(name, rows, variables, checksum(files.read(f"{path}/{METADATA}")))


def read(files: Files, segment: Segment, names: Sequence[str], starts: Ints, stops: Ints) -> Floats:
    """A row for each of these variables, of which only these stretches are filled in."""
    path, shard = folder(segment.name), f"{folder(segment.name)}/{_SHARD}"
    metadata = json.loads(files.checked(f"{path}/{METADATA}", segment.checksum))
    if starts.min() < 0 or stops.max() > segment.rows:
        raise files.damage(path, "is shorter than the catalog says")
    array = zarr.Array.from_dict(StorePath(files.store(path)), metadata)
    block, columns = array.chunks[0], [segment.variables.index(name) for name in names]
    edges = np.zeros(segment.rows // block + 2, np.int64)
    np.add.at(edges, starts // block, 1)
    np.add.at(edges, (stops - 1) // block + 1, -1)
    values = np.empty((len(names), segment.rows))
    for first, last in spans(np.flatnonzero(edges.cumsum())):
        rows, low = slice(first * block, last * block), min(columns)
        found = files.decoded(shard, array, (rows, slice(low, max(columns) + 1))).T
        if (found[:, ::block] == _MISSING).any():
            raise files.damage(shard, "is missing")
        for row, column in zip(values, columns, strict=True):
            row[rows] = found[column - low]
    return values


def block_rows(rows: int) -> int:
    """Blocks are of one size, chosen so that the last is nearly full."""
    return math.ceil(rows / math.ceil(rows / BLOCK_ROWS))


def use(connection: Connection, own: int, segment: Segment) -> None:
    """Records that extents point at the segment from now on."""
    facts = segment._asdict() | {"unused_since": None, "stamp": stamp(connection)}
    connection.execute(tables.segments.update().filter_by(id=own).values(facts))


def retire(connection: Connection, since: datetime | None = None) -> None:
    """Starts the grace period of the segments that no extent points at any more."""
    table = tables.segments
    needed = sql.exists().where(tables.extents.c.segment_id == table.c.id)
    update = table.update().where(table.c.unused_since.is_(None), ~needed)
    connection.execute(update.values(unused_since=since or now()))

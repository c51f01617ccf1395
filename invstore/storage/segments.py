"""Segments: immutable Zarr arrays over (cell, metric), each one file beside its metadata.

The file is a shard. Its blocks hold a stretch of one metric and have a checksum each, so that a
read touches only the metrics and the stretches that it needs. A variable is NaN there in the cells
in which it is an array: `packing.py` keeps those.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.seeds import Ints
from invstore.storage import packing, tables
from invstore.storage.axes import Labels, Stack
from invstore.storage.files import Files
from invstore.storage.outcomes import Result
from invstore.storage.packing import Packed, Packing
from invstore.storage.shards import Floats, Table, write_table
from invstore.storage.statements import by_id, now, stamp, update, whole

_FOLDER = "_segments"  # No experiment's name starts with an underscore.


class Segment(NamedTuple):
    name: str
    rows: int
    variables: list[str]
    checksum: str
    arrays: Packing | None = None

    @property
    def numbers(self) -> int:
        return self.rows * len(self.variables) + (self.arrays["numbers"] if self.arrays else 0)


IS_USED = tables.segments.c.unused_since.is_(None)


def used(connection: Connection, *conditions: Any, newest: int | None = None) -> dict[int, Segment]:
    """Those that extents may point at, the oldest first."""
    query = tables.segments.select().where(IS_USED, *conditions).limit(newest)
    return _listed(whole(connection, query.order_by(tables.segments.c.id.desc()))[::-1])


def with_ids(connection: Connection, ids: Sequence[int]) -> dict[int, Segment]:
    return _listed(by_id(connection, tables.segments, ids).values())


def _listed(rows: Iterable[Any]) -> dict[int, Segment]:
    return {r.id: Segment(r.name, r.rows, r.variables, r.checksum, r.arrays) for r in rows}


def folder(name: str) -> str:
    return f"{_FOLDER}/{name}"


def write_results(files: Files, name: str, results: Sequence[Result]) -> Segment:
    """Stores results of one kind, their cells one after another."""
    variables = list(results[0].values)
    values = np.empty((len(variables), sum(result.seeds.size for result in results)))
    arrays = {}
    for row, variable in zip(values, variables, strict=True):
        parts = [result.values[variable] for result in results]
        if any(part.ndim > 1 for part in parts):
            arrays[variable] = [result.stack(variable) for result in results]
            parts = [part if part.ndim == 1 else np.full(len(part), np.nan) for part in parts]
        np.concatenate(parts, out=row)
    return write(files, name, variables, values, arrays)


def write(
    files: Files,
    name: str,
    variables: list[str],
    values: Floats,
    arrays: Mapping[str, Sequence[Stack]] = {},
) -> Segment:
    """Stores a row of values for each variable, and all cells of those with arrays, durably."""
    path = folder(name)
    with files.translated(path):
        checksum = write_table(files, path, [values], ("cell", "metric"), variables=list(variables))
        packed = packing.write(files, path, dict(zip(variables, values, strict=True)), arrays)
        files.sync(path)
    return Segment(name, values.shape[1], variables, checksum, packed)


class Reader:
    """Opens each file when it is first needed."""

    def __init__(
        self, files: Files, segment: Segment, labels: dict[str, Labels] | None = None
    ) -> None:
        self._files, self._segment, self._path = files, segment, folder(segment.name)
        self.arrays = Packed(files, self._path, segment.arrays, {} if labels is None else labels)

    def read(self, names: Sequence[str], starts: Ints, stops: Ints) -> tuple[Floats, Ints]:
        """A row for each variable that has these stretches in it, and where each of them starts."""
        return self._table.read(list(map(self._segment.variables.index, names)), starts, stops)

    @cached_property
    def _table(self) -> Table:
        return Table(self._files, self._path, self._segment.checksum)


def use(connection: Connection, own: int, segment: Segment) -> None:
    """Records that extents point at the segment from now on."""
    facts = segment._asdict() | {"unused_since": None, "stamp": stamp(connection)}
    update(connection, tables.segments, tables.segments.c.id == own, **facts)


def retire(connection: Connection, since: datetime | None = None) -> None:
    """Starts the grace period of the segments that no extent points at any more."""
    table = tables.segments
    needed = sql.exists().where(tables.extents.c.segment_id == table.c.id)
    update(connection, table, IS_USED, ~needed, unused_since=since or now())

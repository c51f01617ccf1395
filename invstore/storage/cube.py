"""The labelled cube of a snapshot, read one tile at a time."""

import json
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invstore.seeds import Ints
from invstore.storage import segments
from invstore.storage.snapshot import Snapshot, Spans

Tile = tuple[slice, ...]  # A slice of each dimension, the seed last.

_TILE_CELLS = 2**19
_TILE_SEEDS = 2**13


class Status(IntEnum):
    PENDING = 0
    DONE = 1
    FAILED = 2
    NOT_APPLICABLE = 3
    NOT_DECLARED = 4


class Cube:
    """Everything that the lazy dataset and the published one have in common."""

    def __init__(self, snapshot: Snapshot, results: Path) -> None:
        self.snapshot, self._results = snapshot, results
        layout = snapshot.layout
        self.dimensions = (*layout.dimensions, "seed")
        self.shape = (*layout.shape, layout.seeds.size)
        self.variables = list(snapshot.variables)

    @property
    def tile_shape(self) -> tuple[int, ...]:
        """Thousands of seeds, and then whole trailing dimensions while they fit."""
        room = _TILE_CELLS // self.snapshot.configurations.size
        shape = [min(self.shape[-1], max(_TILE_SEEDS, room))]
        for length in self.shape[-2::-1]:
            shape.insert(0, min(length, max(1, _TILE_CELLS // int(np.prod(shape)))))
        return tuple(shape)

    def attributes(self) -> dict[str, Any]:
        revision = self.snapshot.revision
        return {
            "name": revision.name,
            "revision": revision.revision,
            "description": revision.declaration.get("description", ""),
            "declaration": json.dumps(revision.declaration),
            "provenance": json.dumps(self.snapshot.provenance),
        }

    def variable_attributes(self) -> dict[str, dict[str, Any]]:
        status = {
            "long_name": "status of the cell",
            "flag_values": [flag.value for flag in Status],
            "flag_meanings": " ".join(flag.name.lower() for flag in Status),
        }
        named = {name: {"long_name": text} for name, text in self.snapshot.variables.items()}
        return {**named, "status": status}

    def coordinates(self) -> dict[str, tuple[tuple[str, ...], NDArray[Any]]]:
        """All but the seed. A parameter that a part lacks is NaN, or empty text."""
        layout, arrays = self.snapshot.layout, {}
        for name, (along, values) in layout.coordinates.items():
            if any(isinstance(value, str) for value in values):
                array = np.array(["" if v is None else str(v) for v in values], dtype=object)
            else:
                array = np.array([np.nan if value is None else value for value in values])
            arrays[name] = along, array.reshape(layout.shape_of(along))
        return arrays

    def status(self, tile: Tile) -> NDArray[np.int8]:
        """Comes from the catalog alone."""
        snapshot = self.snapshot
        configurations, seeds = snapshot.configurations[tile[:-1]], snapshot.layout.seeds[tile[-1]]
        status = np.full((*configurations.shape, seeds.size), Status.PENDING, np.int8)
        status[np.isin(configurations, snapshot.not_applicable)] = Status.NOT_APPLICABLE
        for spans, flag in ((snapshot.failures, Status.FAILED), (snapshot.extents, Status.DONE)):
            _, starts, lengths = self._overlaps(spans, tile)
            status.reshape(-1)[_ranges(starts, lengths)] = flag
        return status

    def values(self, tile: Tile) -> NDArray[np.float64]:
        """The variables along a new first axis, NaN where a cell has no result."""
        snapshot, extents = self.snapshot, self.snapshot.extents
        shape, seeds = snapshot.configurations[tile[:-1]].shape, snapshot.layout.seeds[tile[-1]]
        values = np.full((len(self.variables), int(np.prod(shape)) * seeds.size), np.nan)
        extent, starts, lengths = self._overlaps(extents, tile)
        for owner in np.unique(extents.segment[extent]):
            own = np.flatnonzero(extents.segment[extent] == owner)
            cells = _ranges(starts[own], lengths[own])
            rows = np.repeat(extents.offset[extent[own]], lengths[own]) + seeds[cells % seeds.size]
            order = np.argsort(rows, kind="stable")
            cells, (chunk, rows) = cells[order], np.divmod(rows[order], segments.CHUNK_ROWS)
            edges = np.flatnonzero(np.diff(chunk, prepend=-1, append=-1))
            segment = snapshot.segments[owner]
            stored = segments.read(self._results, segment, chunk[edges[:-1]].tolist())
            for content, part in zip(stored, map(slice, edges[:-1], edges[1:]), strict=True):
                for name, column in zip(segment.variables, content.T, strict=True):
                    values[self.variables.index(name)][cells[part]] = column[rows[part]]
        return values.reshape(len(self.variables), *shape, seeds.size)

    def _overlaps(self, spans: Spans, tile: Tile) -> tuple[Ints, Ints, Ints]:
        """The spans that meet the tile, where each starts in the flattened tile, and how long."""
        configurations = self.snapshot.configurations[tile[:-1]].ravel()
        low, high, _ = tile[-1].indices(self.shape[-1])
        begin = spans.configuration.searchsorted(configurations)
        counts = spans.configuration.searchsorted(configurations, "right") - begin
        span, point = _ranges(begin, counts), np.repeat(np.arange(counts.size), counts)
        first, last = spans.first[span].clip(low, high), spans.last[span].clip(low, high)
        met = first < last
        return span[met], (point * (high - low) + first - low)[met], (last - first)[met]


def _ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges with these starts and lengths, one after another."""
    shifts: Ints = np.repeat(starts - lengths.cumsum() + lengths, lengths)
    return np.arange(shifts.size) + shifts

"""The labelled cube of a snapshot, read one tile at a time."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from invstore.errors import DamageError, InvstoreError
from invstore.seeds import Ints, Seeds, even_step, ranges
from invstore.storage import marks, segments, snapshot
from invstore.storage.arrangement import Variable, arrange
from invstore.storage.axes import Axes, Labels, Stack
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files
from invstore.storage.revisions import Revision
from invstore.storage.segments import Segment
from invstore.storage.shards import Floats
from invstore.storage.snapshot import Snapshot, Spans

Tile = tuple[slice, ...]  # A slice of each dimension, the seed last.
Owners = dict[int, Segment]

_TILE_CELLS = 2**19
_TILE_NUMBERS = 2**22  # Of all variables together.
_TILE_SEEDS = 2**16
_LONG = 256  # Stretches of this many cells are copied faster one by one than through an index.


class Status(IntEnum):
    PENDING = 0
    DONE = 1
    FAILED = 2
    NOT_APPLICABLE = 3
    NOT_DECLARED = 4


class Declared(NamedTuple):
    """One experiment's share of a ragged cube."""

    seeds: Seeds
    limits: Ints  # For each configuration, the seed below which those seeds count.


class Grid(NamedTuple):
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]


class Cube:
    """Everything that the lazy datasets and the published one have in common."""

    def __init__(
        self,
        state: Snapshot,
        catalog: Catalog,
        files: Files,
        attributes: dict[str, Any],
        declared: Sequence[Declared] = (),
    ) -> None:
        self.snapshot, self._catalog, self._files, self._declared = state, catalog, files, declared
        self.attributes = attributes | {"provenance": json.dumps(state.provenance)}
        self._readers: dict[str, segments.Reader] = {}
        self._labels: dict[str, Labels] = {}
        layout = state.layout
        self.dimensions = (*layout.dimensions, "seed")
        self.shape = (*layout.shape, layout.seeds.size)
        whole = (slice(None),) * len(self.shape)
        forms, _ = self._following(whole, self._forms)
        reserved = *layout.coordinates, *self.dimensions, "status"
        self.variables = arrange(state.variables, forms, reserved)
        self.scalars = [name for name, own in self.variables.items() if not own.dimensions]

    def grid(self, name: str) -> Grid:
        """That of a variable or of the status. Each chunk of an array has few cells."""
        variable = self.variables.get(name)
        if not (variable and variable.dimensions):
            cells = min(_TILE_CELLS, max(1, _TILE_NUMBERS // max(1, len(self.scalars))))
            return Grid(self.dimensions, self.shape, self._tile_shape(cells))
        inner: list[int] = []
        for length in reversed(variable.shape):
            inner.insert(0, even_step(length, _TILE_CELLS // math.prod(inner)))
        return Grid(
            (*self.dimensions, *(own.name for own in variable.dimensions.values())),
            (*self.shape, *variable.shape),
            (*self._tile_shape(_TILE_CELLS // math.prod(inner)), *inner),
        )

    def _tile_shape(self, cells: int) -> tuple[int, ...]:
        """As cells are stored: by seed, then by the settings that share their noise, then by n."""
        room = cells // max(1, self.snapshot.configurations.size)
        shape, keys = [1] * len(self.shape), range(len(self.shape) - 1)
        shape[-1] = even_step(self.shape[-1], min(cells, max(_TILE_SEEDS, room)))
        for axis in (*reversed(keys[:-1]), *keys[-1:]):
            shape[axis] = even_step(self.shape[axis], cells // math.prod(shape))
        return tuple(shape)

    def variable_attributes(self) -> dict[str, dict[str, Any]]:
        status = {
            "long_name": "status of the cell",
            "flag_values": [flag.value for flag in Status],
            "flag_meanings": " ".join(flag.name.lower() for flag in Status),
        }
        own = {name: {"long_name": own.long_name} for name, own in self.variables.items()}
        return own | {"status": status}

    def coordinates(self) -> dict[str, tuple[tuple[str, ...], NDArray[Any]]]:
        """All but the seed. A parameter that a part lacks is NaN, or empty text."""
        layout, arrays = self.snapshot.layout, {}
        for name, (along, values) in layout.coordinates.items():
            if str in set(map(type, values)):
                array = np.array(["" if v is None else str(v) for v in values], dtype=object)
            else:
                array = np.array([np.nan if value is None else value for value in values])
            arrays[name] = along, array.reshape(layout.shape_of(along))
        for variable in self.variables.values():
            arrays |= {own.name: ((own.name,), own.labels) for own in variable.dimensions.values()}
        return arrays

    def status(self, tile: Tile) -> NDArray[np.int8]:
        """Comes from the catalog alone."""
        state = self.snapshot
        configurations, seeds = self._configurations(tile), state.layout.seeds[tile[-1]]
        status = np.full((*configurations.shape, seeds.size), Status.PENDING, np.int8)
        status[np.isin(configurations, state.not_applicable)] = Status.NOT_APPLICABLE
        status[self._covered(state.excluded, tile)] = Status.NOT_APPLICABLE
        if state.quotas is not None:
            status[seeds >= state.seeds_of(configurations)[..., None]] = Status.NOT_DECLARED
        if self._declared:
            wanted = np.zeros(status.shape, bool)
            for own, limits in self._declared:
                is_own = own.place(seeds + 1) > own.place(seeds)
                wanted |= is_own & (seeds < limits[tile[0], None])
            status[~wanted] = Status.NOT_DECLARED
        status[self._covered(state.failures, tile)] = Status.FAILED
        status[self._covered(state.extents, tile)] = Status.DONE
        return status

    def values(self, tile: Tile, names: Sequence[str]) -> Floats:
        """These scalar variables along a new first axis, NaN where a cell has no result."""
        sources = [self.variables[name].source for name in names]
        values, has_moved = self._following(tile, partial(self._read, tile, sources))
        if has_moved:
            values[:, ~self._covered(self.snapshot.extents, tile)] = np.nan
        return values

    def array(self, tile: Tile, name: str) -> Floats:
        """A variable with further dimensions, of which the tile has a slice too."""
        tile, inner = tile[: len(self.shape)], tile[len(self.shape) :]
        read = partial(self._read_array, tile, inner, self.variables[name])
        values, has_moved = self._following(tile, read)
        if has_moved:
            values[~self._covered(self.snapshot.extents, tile)] = np.nan
        return values

    def _following[T](self, tile: Tile, read: Callable[[Spans, Owners], T]) -> tuple[T, bool]:
        """If a segment has gone, its cells are looked up again: they may have been compacted.

        Also says whether they were. It may then have read cells that are newer than the snapshot.
        """
        extents, owners = self.snapshot.extents, self.snapshot.segments
        while True:
            try:
                return read(extents, owners), extents is not self.snapshot.extents
            except DamageError as damage:
                extents, owners = self._located_again(tile, extents, damage)

    def _located_again(self, tile: Tile, old: Spans, damage: DamageError) -> tuple[Spans, Owners]:
        state = self.snapshot
        members = np.unique(self._configurations(tile)).tolist()
        with self._files.translated(marks.NOTE):
            is_marked = self._files.exists(marks.NOTE)
        if not (is_marked and self._catalog.exists):
            raise InvstoreError(
                f"{self._files.address()} or its catalog is not there. If a disk is not mounted, "
                "mount it. If either has moved, open the store again and name the new place. If "
                'this is a worker that does not share their disk, compute with scheduler="threads".'
            ) from None
        with self._catalog.read() as connection:
            new, owners = snapshot.extents(connection, members, state.layout.seeds)
        before, after = (set(s.segment[self._overlaps(s, tile)[0]].tolist()) for s in (old, new))
        lost = self._covered(state.extents, tile) & ~self._covered(new, tile)
        if before <= after or lost.any():
            raise damage
        return new, owners

    def _forms(self, extents: Spans, owners: Owners) -> dict[str, set[Axes]]:
        """The axes that each variable has in some cell. Only labels come from files."""
        forms = defaultdict[str, set[Axes]](set)
        for segment in owners.values():
            if not segment.arrays:
                for name in segment.variables:
                    forms[name].add(())
        if packed := {own: segment for own, segment in owners.items() if segment.arrays}:
            owner, starts, stops = _stretches(extents, self.snapshot.layout.seeds)
            for own, segment in packed.items():
                arrays, mine = self._reader(segment).arrays, owner == own
                for name in segment.variables:
                    forms[name] |= arrays.forms(name, starts[mine], stops[mine])
        return forms

    def _read_array(
        self, tile: Tile, inner: Tile, variable: Variable, extents: Spans, owners: Owners
    ) -> Floats:
        shape = self._shape_of(tile)
        window = [range(n)[part] for n, part in zip(variable.shape, inner, strict=True)]
        values = np.full((math.prod(shape), *map(len, window)), np.nan)
        variable.fill(values, window, self._stacks(tile, variable.source, extents, owners))
        return values.reshape(*shape, *values.shape[1:])

    def _stacks(
        self, tile: Tile, name: str, extents: Spans, owners: Owners
    ) -> Iterator[tuple[int, Stack]]:
        """The variable's stacks, each with its first cell in the flattened tile."""
        seeds = self.snapshot.layout.seeds[tile[-1]]
        extent, first, count = self._overlaps(extents, tile)
        for owner in np.unique(extents.segment[extent]).tolist():
            own = extents.segment[extent] == owner
            cells = ranges(first[own], count[own])
            rows = np.repeat(extents.offset[extent[own]], count[own]) + seeds[cells % seeds.size]
            ends = np.flatnonzero((np.diff(cells) != 1) | (np.diff(rows) != 1))
            low, high = np.r_[0, ends + 1], np.r_[ends, -1]
            found = self._reader(owners[owner]).arrays.stacks(name, rows[low], rows[high] + 1)
            for cell, stacks in zip(cells[low].tolist(), found, strict=True):
                counts = (len(stack.values) for stack in stacks)
                yield from zip(itertools.accumulate(counts, initial=cell), stacks, strict=False)

    def _read(self, tile: Tile, names: Sequence[str], extents: Spans, owners: Owners) -> Floats:
        shape = self._configurations(tile).shape
        seeds = self.snapshot.layout.seeds[tile[-1]]
        values = np.full((len(names), math.prod(shape) * seeds.size), np.nan)
        extent, starts, lengths = self._overlaps(extents, tile)
        for owner in np.unique(extents.segment[extent]).tolist():
            if held := [name for name in names if name in owners[owner].variables]:
                own = np.flatnonzero(extents.segment[extent] == owner)
                offset, first, count = extents.offset[extent[own]], starts[own], lengths[own]
                place = first % seeds.size
                low, high = seeds[place], seeds[place + count - 1] + 1
                found, rows = self._reader(owners[owner]).read(held, offset + low, offset + high)
                targets = [values[names.index(name)] for name in held]
                if count.mean() >= _LONG and (high - low == count).all():
                    moves: Any = zip(
                        map(slice, first, first + count, strict=True),
                        map(slice, rows, rows + count, strict=True),
                        strict=True,
                    )
                else:
                    cells = ranges(first, count)
                    own_seeds = seeds[cells - np.repeat(first - place, count)]
                    moves = [(cells, np.repeat(rows - low, count) + own_seeds)]
                for into, source in moves:
                    for target, column in zip(targets, found, strict=True):
                        target[into] = column[source]
        return values.reshape(len(names), *shape, seeds.size)

    def _reader(self, segment: Segment) -> segments.Reader:
        if segment.name not in self._readers:
            self._readers[segment.name] = segments.Reader(self._files, segment, self._labels)
        return self._readers[segment.name]

    def _configurations(self, tile: Tile) -> Ints:
        return np.asarray(self.snapshot.configurations[tile[:-1]])

    def _shape_of(self, tile: Tile) -> list[int]:
        return [len(range(length)[part]) for length, part in zip(self.shape, tile, strict=True)]

    def _covered(self, spans: Spans, tile: Tile) -> NDArray[np.bool_]:
        covered = np.zeros(self._shape_of(tile), bool)
        covered.reshape(-1)[ranges(*self._overlaps(spans, tile)[1:])] = True
        return covered

    def _overlaps(self, spans: Spans, tile: Tile) -> tuple[Ints, Ints, Ints]:
        """The spans that meet the tile, where each starts in the flattened tile, and how long."""
        configurations = self._configurations(tile).ravel()
        low, high, _ = tile[-1].indices(self.shape[-1])
        begin = spans.configuration.searchsorted(configurations)
        counts = spans.configuration.searchsorted(configurations, "right") - begin
        span, point = ranges(begin, counts), np.repeat(np.arange(counts.size), counts)
        first, last = spans.first[span].clip(low, high), spans.last[span].clip(low, high)
        met = first < last
        return span[met], (point * (high - low) + first - low)[met], (last - first)[met]


def _stretches(extents: Spans, seeds: Seeds) -> tuple[Ints, Ints, Ints]:
    """The segment, the first row and the end of each stretch of rows whose seeds are these."""
    if isinstance(seeds.declared, int):
        return extents.segment, extents.offset + extents.first, extents.offset + extents.last
    counts = extents.last - extents.first
    rows = np.repeat(extents.offset, counts) + seeds[:][ranges(extents.first, counts)]
    return np.repeat(extents.segment, counts), rows, rows + 1


def cube_of(revision: Revision, state: Snapshot, catalog: Catalog, files: Files) -> Cube:
    """An experiment's cube, as opposed to a query's."""
    attributes = {
        "name": revision.name,
        "revision": revision.revision,
        "description": revision.declaration.get("description", ""),
        "declaration": json.dumps(revision.declaration),
    }
    return Cube(state, catalog, files, attributes)

"""Reads the cells of a snapshot from their segments, one tile of its grid at a time."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invstore.errors import DamageError, InvstoreError
from invstore.seeds import Ints, Seeds, ranges
from invstore.storage import marks, segments, snapshot
from invstore.storage.arrangement import Variable
from invstore.storage.axes import Axes, Labels, Stack
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files
from invstore.storage.segments import Segment
from invstore.storage.shards import Floats
from invstore.storage.snapshot import Snapshot, Spans

Tile = tuple[slice, ...]  # A slice of each dimension, the seed last.
Owners = dict[int, Segment]

_LONG = 256  # Stretches of this many cells are copied faster one by one than through an index.


class Tiles:
    """A cell that has no result is NaN."""

    def __init__(self, state: Snapshot, catalog: Catalog, files: Files) -> None:
        self._state, self._catalog, self._files = state, catalog, files
        self._shape = (*state.layout.shape, state.layout.seeds.size)
        self._readers: dict[str, segments.Reader] = {}
        self._labels: dict[str, Labels] = {}

    def forms(self) -> dict[str, set[Axes]]:
        """The axes that each variable has in some cell. Only their labels come from files."""
        return self._following((slice(None),) * len(self._shape), self._forms)[0]

    def numbers(self, tile: Tile, names: Sequence[str]) -> Floats:
        """These variables along a new first axis, in the cells where they are one number."""
        values, has_moved = self._following(tile, partial(self._read, tile, names))
        if has_moved:
            values[:, ~self.covered(self._state.extents, tile)] = np.nan
        return values

    def array(self, tile: Tile, inner: Tile, variable: Variable) -> Floats:
        """`inner` has a slice of each of the variable's further dimensions."""
        values, has_moved = self._following(tile, partial(self._read_array, tile, inner, variable))
        if has_moved:
            values[~self.covered(self._state.extents, tile)] = np.nan
        return values

    def _following[T](self, tile: Tile, read: Callable[[Spans, Owners], T]) -> tuple[T, bool]:
        """If a segment has gone, its cells are looked up again: they may have been compacted.

        Also says whether they were. It may then have read cells that are newer than the snapshot.
        """
        extents, owners = self._state.extents, self._state.segments
        while True:
            try:
                return read(extents, owners), extents is not self._state.extents
            except DamageError as damage:
                extents, owners = self._located_again(tile, extents, damage)

    def _located_again(self, tile: Tile, old: Spans, damage: DamageError) -> tuple[Spans, Owners]:
        state = self._state
        members = np.unique(self.configurations(tile)).tolist()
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
        lost = self.covered(state.extents, tile) & ~self.covered(new, tile)
        if before <= after or lost.any():
            raise damage
        return new, owners

    def _forms(self, extents: Spans, owners: Owners) -> dict[str, set[Axes]]:
        forms = defaultdict[str, set[Axes]](set)
        for segment in owners.values():
            if not segment.arrays:
                for name in segment.variables:
                    forms[name].add(())
        if packed := {own: segment for own, segment in owners.items() if segment.arrays}:
            owner, starts, stops = _stretches(extents, self._state.layout.seeds)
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
        seeds = self._state.layout.seeds[tile[-1]]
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
        shape = self.configurations(tile).shape
        seeds = self._state.layout.seeds[tile[-1]]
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

    def configurations(self, tile: Tile) -> Ints:
        return np.asarray(self._state.configurations[tile[:-1]])

    def _shape_of(self, tile: Tile) -> list[int]:
        return [len(range(length)[part]) for length, part in zip(self._shape, tile, strict=True)]

    def covered(self, spans: Spans, tile: Tile) -> NDArray[np.bool_]:
        covered = np.zeros(self._shape_of(tile), bool)
        covered.reshape(-1)[ranges(*self._overlaps(spans, tile)[1:])] = True
        return covered

    def _overlaps(self, spans: Spans, tile: Tile) -> tuple[Ints, Ints, Ints]:
        """The spans that meet the tile, where each starts in the flattened tile, and how long."""
        configurations = self.configurations(tile).ravel()
        low, high, _ = tile[-1].indices(self._shape[-1])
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

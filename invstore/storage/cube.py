"""The labelled cube of a snapshot, read one tile at a time."""

import json
import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from invstore.seeds import Ints, Seeds, even_step
from invstore.storage.arrangement import arrange
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files
from invstore.storage.revisions import Revision
from invstore.storage.shards import Floats
from invstore.storage.snapshot import Snapshot
from invstore.storage.tiles import Tile, Tiles

_TILE_CELLS = 2**19
_TILE_NUMBERS = 2**22  # Of all variables together.
_TILE_SEEDS = 2**16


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
        self.snapshot, self._declared, self._tiles = state, declared, Tiles(state, catalog, files)
        self.attributes = attributes | {"provenance": json.dumps(state.provenance)}
        layout = state.layout
        self.dimensions = (*layout.dimensions, "seed")
        self.shape = (*layout.shape, layout.seeds.size)
        reserved = *layout.coordinates, *self.dimensions, "status"
        self.variables = arrange(state.variables, self._tiles.forms(), reserved)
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
        configurations, seeds = self._tiles.configurations(tile), state.layout.seeds[tile[-1]]
        status = np.full((*configurations.shape, seeds.size), Status.PENDING, np.int8)
        status[np.isin(configurations, state.not_applicable)] = Status.NOT_APPLICABLE
        status[self._tiles.covered(state.excluded, tile)] = Status.NOT_APPLICABLE
        if state.quotas is not None:
            status[seeds >= state.seeds_of(configurations)[..., None]] = Status.NOT_DECLARED
        if self._declared:
            wanted = np.zeros(status.shape, bool)
            for own, limits in self._declared:
                is_own = own.place(seeds + 1) > own.place(seeds)
                wanted |= is_own & (seeds < limits[tile[0], None])
            status[~wanted] = Status.NOT_DECLARED
        status[self._tiles.covered(state.failures, tile)] = Status.FAILED
        status[self._tiles.covered(state.extents, tile)] = Status.DONE
        return status

    def values(self, tile: Tile, names: Sequence[str]) -> Floats:
        """These scalar variables along a new first axis, NaN where a cell has no result."""
        return self._tiles.numbers(tile, [self.variables[name].source for name in names])

    def array(self, tile: Tile, name: str) -> Floats:
        """A variable with further dimensions, of which the tile has a slice too."""
        rank = len(self.shape)
        return self._tiles.array(tile[:rank], tile[rank:], self.variables[name])


def cube_of(revision: Revision, state: Snapshot, catalog: Catalog, files: Files) -> Cube:
    """An experiment's cube, as opposed to a query's."""
    attributes = {
        "name": revision.name,
        "revision": revision.revision,
        "description": revision.declaration.get("description", ""),
        "declaration": json.dumps(revision.declaration),
    }
    return Cube(state, catalog, files, attributes)

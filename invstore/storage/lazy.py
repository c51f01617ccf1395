"""A cube as a Dask-backed xarray dataset."""

import uuid
from typing import Any

import dask.array
import numpy as np
import pandas as pd
import xarray as xr

from invstore.storage.cube import Cube
from invstore.storage.tiles import Tile


def dataset(cube: Cube) -> xr.Dataset:
    """Reads no chunk until values are asked for."""
    variables = {}
    # An array for each variable, since Dask pushes only one selection down to the read.
    for name, attributes in cube.variable_attributes().items():
        source, grid = _Array(cube, name), cube.grid(name)
        chunks = dask.array.core.normalize_chunks(grid.chunks, grid.shape)
        meta = np.empty((0,) * source.ndim, source.dtype)
        array = dask.array.from_array(source, chunks, f"invstore-{uuid.uuid4().hex}", meta=meta)
        variables[name] = xr.Variable(grid.dimensions, array, attributes)
    coordinates = {k: _coordinate(*coordinate) for k, coordinate in cube.coordinates().items()}
    seeds = pd.Index(cube.snapshot.layout.seeds.labels)
    return xr.Dataset(variables, coordinates | {"seed": seeds}, cube.attributes)


def _coordinate(along: tuple[str, ...], values: Any) -> xr.Variable[Any, Any, Any]:
    # On the fast path xarray does not search text for dates.
    return xr.Variable(along, values, fastpath=True)


class _Array:
    """A variable, or else the status. A selection from it touches only its own chunks."""

    def __init__(self, cube: Cube, name: str) -> None:
        self._cube, self._name = cube, name
        self.shape = cube.grid(name).shape
        self.ndim = len(self.shape)
        self.dtype = np.dtype(np.float64 if name in cube.variables else np.int8)

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        """Reads the smallest tile that holds the selection, which follows NumPy's rules."""
        lengths, tile, within = iter(self.shape), [], list[Any]()
        for index in key:
            if index is None:
                within.append(None)
                continue
            if isinstance(index, slice):
                chosen = range(next(lengths))[index]
                ends = np.array([*chosen[:1], *chosen[-1:]])
                within.append(slice(None, None, chosen.step))
            else:
                ends = np.asarray(index) % next(lengths)
                within.append(ends - ends.min() if ends.size else ends)
            tile.append(slice(int(ends.min()), int(ends.max()) + 1) if ends.size else slice(0, 0))
        return self._read((*tile, *(slice(0, length) for length in lengths)))[tuple(within)]

    def _read(self, tile: Tile) -> Any:
        cube, name = self._cube, self._name
        if name not in cube.variables:
            return cube.status(tile)
        return cube.values(tile, [name])[0] if name in cube.scalars else cube.array(tile, name)

"""A cube as a Dask-backed xarray dataset."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from invstore.storage.cube import Cube, Tile


def dataset(cube: Cube) -> xr.Dataset:
    """Reads no chunk until values are asked for."""
    arrays = {
        name: _lazy(_Array(partial(_one, cube, i), cube.shape, np.dtype(float)), cube.tile_shape)
        for i, name in enumerate(cube.variables)
    }
    arrays["status"] = _lazy(_Array(cube.status, cube.shape, np.dtype(np.int8)), cube.tile_shape)
    attributes = cube.variable_attributes()
    return xr.Dataset(
        {name: (cube.dimensions, array, attributes[name]) for name, array in arrays.items()},
        cube.coordinates() | {"seed": pd.Index(cube.snapshot.layout.seeds.labels)},
        cube.attributes(),
    )


def _one(cube: Cube, index: int, tile: Tile) -> Any:
    return cube.values(tile)[index]


@dataclass(frozen=True)
class _Array:
    """Lets Dask push a selection down to the read, so that it touches only its own chunks."""

    read: Callable[[Tile], NDArray[Any]]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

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
        return self.read((*tile, *(slice(0, length) for length in lengths)))[tuple(within)]


def _lazy(array: _Array, chunks: tuple[int, ...]) -> Any:
    meta = np.empty((0,) * array.ndim, array.dtype)
    name = f"invstore-{uuid.uuid4().hex}"
    return dask.array.from_array(array, chunks, name=name, meta=meta)

"""A cube as a Dask-backed xarray dataset."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask.array
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from invstore.storage.cube import Cube, Tile


def dataset(cube: Cube) -> xr.Dataset:
    """Reads no chunk until values are asked for."""
    count = len(cube.variables)
    values = _lazy(
        _Array(lambda tile: cube.values(tile[1:])[tile[0]], (count, *cube.shape), np.dtype(float)),
        (count, *cube.tile_shape),
    )
    arrays = dict(zip(cube.variables, values, strict=True))
    arrays["status"] = _lazy(_Array(cube.status, cube.shape, np.dtype(np.int8)), cube.tile_shape)
    attributes = cube.variable_attributes()
    return xr.Dataset(
        {name: (cube.dimensions, array, attributes[name]) for name, array in arrays.items()},
        cube.coordinates() | {"seed": pd.Index(cube.snapshot.layout.seeds.labels)},
        cube.attributes(),
    )


@dataclass(frozen=True)
class _Array:
    """Lets Dask push a selection down to the read, so that it touches only its own chunks."""

    read: Callable[[Tile], NDArray[Any]]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: tuple[int | slice, ...]) -> NDArray[Any]:
        key = (*key, *[slice(None)] * (self.ndim - len(key)))
        chosen = [range(length)[index] for index, length in zip(key, self.shape, strict=True)]
        tile = tuple(_hull(c if isinstance(c, range) else range(c, c + 1)) for c in chosen)
        steps = tuple(slice(None, None, c.step) if isinstance(c, range) else 0 for c in chosen)
        return self.read(tile)[steps]


def _hull(chosen: range) -> slice:
    ends = [*chosen[:1], *chosen[-1:]]
    return slice(min(ends, default=0), max(ends, default=-1) + 1)


def _lazy(array: _Array, chunks: tuple[int, ...]) -> Any:
    meta = np.empty((0,) * array.ndim, array.dtype)
    name = f"invstore-{uuid.uuid4().hex}"
    return dask.array.from_array(array, chunks, name=name, fancy=False, meta=meta)

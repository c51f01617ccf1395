"""Means over seeds and their Monte Carlo errors, in one pass over the cells."""

from typing import Any, NamedTuple

import dask.array
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy import special

CONFIDENCE = 0.95
_ROUNDING = 1e-14  # A smaller relative spread is that of a constant's rounded mean.


class Moments(NamedTuple):
    """Over the seeds that have a value. The mean of none is NaN, as is the error of one.

    An infinite value is a value: it makes the mean infinite or NaN, and the error NaN.
    """

    seeds: xr.DataArray
    mean: xr.DataArray
    se: xr.DataArray

    def computed(self) -> Moments:
        """All three from one reading of the cells."""
        return Moments(*xr.Dataset(self._asdict()).compute().values())


def moments(values: xr.DataArray) -> Moments:
    """Lazily, if the values are lazy. Each chunk is reduced alone, so none waits in memory."""
    values = values.transpose(..., "seed")
    data = values.data
    if isinstance(data, dask.array.Array):
        chunks = (*data.chunks[:-1], (1,) * data.numblocks[-1], (3,))
        meta = np.empty((0,) * len(chunks))
        parts = data.map_blocks(_chunk, chunks=chunks, new_axis=data.ndim, meta=meta)
        chunks = (*data.chunks[:-1], (3,))
        pooled = parts.map_blocks(_pooled, chunks=chunks, drop_axis=data.ndim - 1, dtype=float)
    else:
        pooled = _pooled(_chunk(data))
    coordinates = {name: c.variable for name, c in values.coords.items() if "seed" not in c.dims}
    seeds, mean, se = (
        xr.DataArray(pooled[..., i], coordinates, values.dims[:-1]) for i in range(3)
    )
    return Moments(seeds.astype(int), mean, se)


def critical(seeds: Any) -> Any:
    """How many standard errors an interval reaches when so many seeds estimate them, or NaN."""
    return special.stdtrit(seeds - 1.0, (1 + CONFIDENCE) / 2)


@np.errstate(all="ignore")
def _chunk(values: NDArray[Any]) -> NDArray[np.float64]:
    """The count, the sum and the centred sum of squares along the last axis, which is kept."""
    present = ~np.isnan(values)
    count = present.sum(-1, keepdims=True)
    total = values.sum(-1, float, where=present, keepdims=True)
    squares = ((values - total / count) ** 2).sum(-1, where=present, keepdims=True)
    return np.stack([count, total, squares], -1)


@np.errstate(all="ignore")
def _pooled(chunks: NDArray[np.float64]) -> NDArray[np.float64]:
    """The count, the mean and its standard error, from those sums."""
    counts, totals, within = np.moveaxis(chunks, -1, 0)
    count = counts.sum(-1)
    mean = totals.sum(-1) / count
    between = counts * (totals / counts - mean[..., None]) ** 2
    squares = (within + between).sum(-1, where=counts > 0)
    squares = np.where(squares > count * (_ROUNDING * mean) ** 2, squares, 0 * squares)
    return np.stack([count, mean, np.sqrt(squares / (count * (count - 1)))], -1)

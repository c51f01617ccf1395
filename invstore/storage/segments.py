"""Segments: immutable Zarr groups, each with one (cell, metric) array."""

import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.storage import LocalStore

from invstore.errors import DamageError
from invstore.storage.files import StrictStore, create_array, durable_group

CHUNK_ROWS = 2**16  # Part of the format: a reader finds a row's chunk without opening the array.
_FOLDER = "_segments"  # No experiment's name starts with an underscore.


class Segment(NamedTuple):
    name: str
    variables: list[str]


def write(results: Path, variables: list[str], cells: NDArray[np.float64]) -> Segment:
    name = f"{uuid.uuid4().hex}.zarr"
    chunks = (min(CHUNK_ROWS, len(cells)), len(variables))
    with durable_group(results / _FOLDER / name, {"variables": variables}) as group:
        create_array(group, "cells", data=cells, chunks=chunks, dimension_names=("cell", "metric"))
    return Segment(name, variables)


def read(results: Path, segment: Segment, chunks: Iterable[int]) -> Iterator[NDArray[np.float64]]:
    """The rows of each of these chunks."""
    path = results / _FOLDER / segment.name / "cells"
    file = "zarr.json"
    try:
        array = zarr.open_array(StrictStore(LocalStore(path, read_only=True)), zarr_format=3)
        for chunk in chunks:
            file = f"c.{chunk}.0"
            yield np.asarray(array[chunk * CHUNK_ROWS : (chunk + 1) * CHUNK_ROWS])
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise DamageError(f"{path / file} is missing or damaged: {error}") from error

"""A cube as a labelled Zarr group with consolidated metadata: writing one, and checking it."""

__lazy_modules__ = ["zarr", "zarr.storage"]

import itertools
import json
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import StorePath

from invstore.errors import InvstoreError
from invstore.storage.cube import Cube
from invstore.storage.files import METADATA, Files, checksum
from invstore.storage.names import EXACT_NAME, folder_substitutes
from invstore.storage.tiles import Tile

_SEED_CHUNK = 2**20
# An array beyond both of these would take hours to write, and be nearly all NaN.
_MOST_PADDING = 100
_MOST_NUMBERS = 2**32
_THREADS = 3  # Each holds one tile: a chunk of every scalar variable, or one of an array.


def write(cube: Cube, files: Files, path: str) -> str:
    """Returns the checksum of the group's metadata."""
    _require_dense(cube)
    arrays: dict[str, Any] = {}
    coordinates, seeds = cube.coordinates(), cube.snapshot.layout.seeds
    described = cube.variable_attributes()
    folders = _folders([*coordinates, "seed", *described], files, path)
    others = (folders[name] for name, (along, _) in coordinates.items() if along != (name,))
    attached = {"coordinates": " ".join(others)}

    def create(name: str, along: tuple[str, ...], attributes: Any = (), **options: Any) -> Any:
        folder = folders[name]
        arrays[folder] = files.create_array(
            f"{path}/{folder}",
            dimension_names=[folders[dimension] for dimension in along],
            attributes=dict(attributes) | ({} if folder == name else {EXACT_NAME: name}),
            **options,
        )
        return arrays[folder]

    def copy(tile: Tile) -> None:
        values = [*cube.values(tile, cube.scalars), cube.status(tile)]
        for name, content in zip([*cube.scalars, "status"], values, strict=True):
            arrays[folders[name]][tile] = content

    def copy_array(name: str, tile: Tile) -> None:
        arrays[folders[name]][tile] = cube.array(tile, name)

    def label(name: str) -> None:
        along, values = coordinates[name]
        dtype = str if values.dtype == object else values.dtype
        create(name, along, shape=values.shape, dtype=dtype)[...] = values

    with files.translated(path), ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(label, coordinates))
        chunks = (min(seeds.size, _SEED_CHUNK),)
        axis = create("seed", ("seed",), shape=(seeds.size,), chunks=chunks, dtype=np.int64)
        for (part,) in _tiles(axis.shape, chunks):
            axis[part] = seeds[part]
        for name, attributes in described.items():
            along, shape, steps = cube.grid(name)
            kind: dict[str, Any] = {"dtype": "i1"}
            if own := cube.variables.get(name):
                kind = {"dtype": "f8", "fill_value": np.nan, "is_padded": len(own.forms) > 1}
            create(name, along, attributes | attached, shape=shape, chunks=steps, **kind)
        list(threads.map(copy, _tiles(*cube.grid("status")[1:])))
        for name in cube.variables.keys() - cube.scalars:
            list(threads.map(partial(copy_array, name), _tiles(*cube.grid(name)[1:])))
        metadata = _consolidated(cube.attributes, arrays)
        files.write(f"{path}/{METADATA}", metadata)
        files.sync(path)
    return checksum(metadata)


def _require_dense(cube: Cube) -> None:
    for name, variable in cube.variables.items():
        numbers = math.prod(cube.grid(name).shape)
        if variable.padding > _MOST_PADDING and numbers > _MOST_NUMBERS:
            raise InvstoreError(
                f"no cube is published: the cells of {name} have so few labels in common that it "
                f"would hold {numbers:,} numbers, nearly all NaN. They are stored, and store.open "
                "reads them. To publish, return the same labels from each cell, or none."
            )


def _folders(names: list[str], files: Files, path: str) -> dict[str, str]:
    """Object storage holds any name."""
    place = files.address(path)
    with files.translated(path):
        others = folder_substitutes(names, place) if isinstance(place, Path) else {}
    return {name: others.get(name, name) for name in names}


def _consolidated(attributes: dict[str, Any], arrays: dict[str, zarr.Array[Any]]) -> bytes:
    """The group's zarr.json. Zarr's own function would read every array's again, and warn."""
    members = {name: arrays[name].metadata.to_dict() for name in sorted(arrays)}
    inline = {"kind": "inline", "must_understand": False, "metadata": members}
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    return json.dumps(group | {"consolidated_metadata": inline}, indent=2).encode()


def check(files: Files, path: str, expected: str) -> None:
    """A cube that was deleted whole is no damage: the next run publishes another."""
    with files.translated(path):
        present = files.sizes(path)
    # Where files move one by one the metadata comes last, so the cube may still be on its way.
    if not present or (METADATA not in present and not files.moves_at_once):
        return
    group = json.loads(files.checked(f"{path}/{METADATA}", expected))
    for name, metadata in group["consolidated_metadata"]["metadata"].items():
        array = zarr.Array.from_dict(StorePath(files.store(f"{path}/{name}")), metadata)
        for tile in _tiles(array.shape, array.chunks):
            index = (part.start // step for part, step in zip(tile, array.chunks, strict=True))
            chunk = ".".join([f"{name}/c", *map(str, index)])
            if not present.get(chunk):
                raise files.damage(f"{path}/{chunk}", "is missing")
            with files.translated(f"{path}/{chunk}"):
                try:
                    array[tile]
                except ValueError:
                    raise files.damage(f"{path}/{chunk}", "does not match its checksum") from None


def _tiles(shape: tuple[int, ...], steps: tuple[int, ...]) -> Iterator[Tile]:
    axes = zip(shape, steps, strict=True)
    return itertools.product(*([slice(i, i + step) for i in range(0, n, step)] for n, step in axes))

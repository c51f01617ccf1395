"""Writes a cube as `results/NAME/vN.zarr`, which plain `xarray.open_zarr` reads."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection
from zarr.core.buffer import default_buffer_prototype
from zarr.core.group import ConsolidatedMetadata, GroupMetadata

from invstore.storage import segments
from invstore.storage.cube import Cube, Tile, attributes_of
from invstore.storage.files import METADATA, Files, checksum
from invstore.storage.revisions import Revision
from invstore.storage.site import Site
from invstore.storage.snapshot import Snapshot
from invstore.storage.staging import staged
from invstore.storage.tables import cubes

_SEED_CHUNK = 2**20
_THREADS = 3  # Each holds one tile, which is a chunk of every variable.


def folder(name: str, number: int) -> str:
    return f"{name}/v{number}.zarr"


def publish(site: Site, revision: Revision, snapshot: Snapshot) -> Path | str:
    """The published cube of this snapshot, written now unless it exists."""
    name, counts = revision.name, snapshot.counts
    # Cells never change, so within a revision these counts tell snapshots apart.
    state = {"revision_id": revision.id, "done": counts.done, "failed": counts.failed}

    def existing(connection: Connection) -> str | None:
        numbers = connection.scalars(sql.select(cubes.c.number).filter_by(**state, removed=False))
        paths = [folder(name, number) for number in numbers]
        with files.translated(name):
            return next((path for path in paths if files.exists(f"{path}/{METADATA}")), None)

    def number(connection: Connection, _: int, written: tuple[str, str]) -> tuple[str, str | None]:
        """Where the cube is to be, and the draft to move there."""
        if path := existing(connection):
            return path, None
        last = connection.scalar(sql.select(sql.func.max(cubes.c.number)).filter_by(name=name))
        with files.translated(name):
            new = next(
                n for n in itertools.count((last or 0) + 1) if not files.exists(folder(name, n))
            )
        row = {"name": name, "number": new, "checksum": written[1], "removed": False}
        connection.execute(cubes.insert().values(row | state))
        return folder(name, new), written[0]

    with site.catalog.read() as connection:
        files = site.files(connection)
        if path := existing(connection):
            return files.address(path)
    with site.catalog.write() as connection:
        files = site.claim(connection)
    write = partial(_write, Cube(snapshot, site.catalog, files, attributes_of(revision)), files)
    with staged(site.catalog, files, write, number) as (path, draft), files.translated(path):
        if draft:
            files.move(draft, path)
    return files.address(path)


def tiles(shape: tuple[int, ...], steps: tuple[int, ...]) -> Iterator[Tile]:
    return itertools.product(
        *(
            [slice(first, first + step) for first in range(0, length, step)]
            for length, step in zip(shape, steps, strict=True)
        )
    )


def _write(cube: Cube, files: Files, draft: str) -> tuple[str, str]:
    """Returns the draft's folder, and the checksum of its metadata."""
    path, arrays = segments.folder(draft), dict[str, Any]()
    coordinates, seeds = cube.coordinates(), cube.snapshot.layout.seeds
    attached = {"coordinates": " ".join(c for c in coordinates if c not in cube.dimensions)}

    def create(name: str, along: tuple[str, ...], **options: Any) -> Any:
        arrays[name] = files.create_array(f"{path}/{name}", dimension_names=along, **options)
        return arrays[name]

    def copy(tile: Tile) -> None:
        values = [*cube.values(tile, list(cube.variables)), cube.status(tile)]
        for array, content in zip(variables, values, strict=True):
            array[tile] = content

    def label(name: str) -> None:
        along, values = coordinates[name]
        dtype = str if values.dtype == object else values.dtype
        create(name, along, shape=values.shape, dtype=dtype)[...] = values

    with files.translated(path), ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(label, coordinates))
        chunks = (min(seeds.size, _SEED_CHUNK),)
        axis = create("seed", ("seed",), shape=(seeds.size,), chunks=chunks, dtype=np.int64)
        for (part,) in tiles(axis.shape, chunks):
            axis[part] = seeds[part]
        variables = [
            create(
                name,
                cube.dimensions,
                shape=cube.shape,
                chunks=cube.tile_shape,
                attributes=attributes | attached,
                **({"dtype": "i1"} if name == "status" else {"dtype": "f8", "fill_value": np.nan}),
            )
            for name, attributes in cube.variable_attributes().items()
        ]
        list(threads.map(copy, tiles(cube.shape, cube.tile_shape)))
        members = ConsolidatedMetadata({name: array.metadata for name, array in arrays.items()})
        group = GroupMetadata(cube.attributes, consolidated_metadata=members)
        metadata = group.to_buffer_dict(default_buffer_prototype())[METADATA].to_bytes()
        files.write(f"{path}/{METADATA}", metadata)
        files.sync(path)
    return path, checksum(metadata)

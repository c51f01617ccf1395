"""Writes a cube as `results/NAME/vN.zarr`, which plain `xarray.open_zarr` reads."""

import itertools
import shutil
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import sqlalchemy as sql
import zarr
from sqlalchemy import Connection

from invstore.storage.catalog import Catalog
from invstore.storage.cube import Cube, Tile
from invstore.storage.files import create_array, durable_group, sync
from invstore.storage.snapshot import Snapshot
from invstore.storage.tables import cubes

_SEED_CHUNK = 2**20
_THREADS = 3  # Each holds one tile, which is a chunk of every variable.


def publish(catalog: Catalog, results: Path, snapshot: Snapshot) -> Path:
    """The published cube of this snapshot, written now unless it exists."""
    revision, counts = snapshot.revision, snapshot.counts
    folder = results / revision.name
    # Cells never change, so within a revision these counts tell snapshots apart.
    state = {"revision_id": revision.id, "done": counts.done, "failed": counts.failed}

    def existing(connection: Connection) -> Path | None:
        numbers = connection.scalars(sql.select(cubes.c.number).filter_by(**state)).all()
        return next(filter(Path.is_dir, (folder / f"v{number}.zarr" for number in numbers)), None)

    with catalog.read() as connection:
        if path := existing(connection):
            return path
    draft = folder / f".{uuid.uuid4().hex}.draft"
    try:
        _write(Cube(snapshot, results), draft)
        with catalog.write() as connection:
            if path := existing(connection):
                return path
            own = {"experiment_id": revision.experiment_id}
            last = connection.scalar(sql.select(sql.func.max(cubes.c.number)).filter_by(**own))
            # A run that was killed just after the rename leaves a cube that has no row.
            candidates = itertools.count((last or 0) + 1)
            number = next(n for n in candidates if not (folder / f"v{n}.zarr").exists())
            connection.execute(cubes.insert().values(number=number, **own, **state))
            path = draft.rename(folder / f"v{number}.zarr")
            sync(folder)
            return path
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write(cube: Cube, path: Path) -> None:
    coordinates, seeds = cube.coordinates(), cube.snapshot.layout.seeds
    attached = {"coordinates": " ".join(c for c in coordinates if c not in cube.dimensions)}
    with durable_group(path, cube.attributes()) as group:
        for name, (along, values) in coordinates.items():
            dtype = str if values.dtype == object else values.dtype
            array = create_array(
                group, name, shape=values.shape, dtype=dtype, dimension_names=along
            )
            array[...] = values
        axis = create_array(
            group,
            "seed",
            shape=(seeds.size,),
            chunks=(min(seeds.size, _SEED_CHUNK),),
            dtype=np.int64,
            dimension_names=("seed",),
        )
        for first in range(0, seeds.size, _SEED_CHUNK):
            axis[first : first + _SEED_CHUNK] = seeds[first : first + _SEED_CHUNK]

        arrays = [
            create_array(
                group,
                name,
                shape=cube.shape,
                chunks=cube.tile_shape,
                dimension_names=cube.dimensions,
                attributes=attributes | attached,
                **({"dtype": "i1"} if name == "status" else {"dtype": "f8", "fill_value": np.nan}),
            )
            for name, attributes in cube.variable_attributes().items()
        ]
        slices = (
            [slice(first, first + step) for first in range(0, length, step)]
            for length, step in zip(cube.shape, cube.tile_shape, strict=True)
        )

        def copy(tile: Tile) -> None:
            for array, values in zip(arrays, [*cube.values(tile), cube.status(tile)], strict=True):
                array[tile] = values

        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(copy, itertools.product(*slices)))
        with warnings.catch_warnings():
            # Zarr 3 has not yet standardised consolidated metadata; xarray warns without it.
            warnings.filterwarnings("ignore", "Consolidated metadata")
            zarr.consolidate_metadata(group.store)

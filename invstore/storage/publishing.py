"""Numbers the published cubes, `results/NAME/vN.zarr`, which plain `xarray.open_zarr` reads."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.storage import groups, segments
from invstore.storage.catalog import Catalog
from invstore.storage.cube import cube_of
from invstore.storage.files import METADATA, Files
from invstore.storage.revisions import Revision
from invstore.storage.site import Site
from invstore.storage.snapshot import Snapshot
from invstore.storage.staging import staged
from invstore.storage.tables import cubes, revisions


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

    def write(draft: str) -> tuple[str, str]:
        cube, path = cube_of(revision, snapshot, site.catalog, files), segments.folder(draft)
        return path, groups.write(cube, files, path)

    def number(connection: Connection, _: int, written: tuple[str, str]) -> tuple[str, str | None]:
        """Where the cube is to be, and the draft to move there."""
        if path := existing(connection):
            return path, None
        draft, checksum = written
        last = connection.scalar(sql.select(sql.func.max(cubes.c.number)).filter_by(name=name))
        with files.translated(name):
            later = itertools.count((last or 0) + 1)
            new = next(n for n in later if not files.exists(folder(name, n)))
        row = {"name": name, "number": new, "checksum": checksum, "removed": False}
        connection.execute(cubes.insert().values(row | state))
        return folder(name, new), draft

    with site.catalog.read() as connection:
        files = site.files(connection)
        if path := existing(connection):
            return files.address(path)
    with site.catalog.write() as connection:
        files = site.claim(connection)
    with staged(site.catalog, files, write, number) as (path, draft), files.translated(path):
        if draft:
            files.move(draft, path)
    return files.address(path)


def remove(catalog: Catalog, files: Files, name: str, number: int) -> None:
    path = folder(name, number)
    with files.translated(path):
        files.remove(path)
    with catalog.write() as connection:
        connection.execute(cubes.update().filter_by(name=name, number=number).values(removed=True))


def superseded(connection: Connection) -> list[tuple[str, int]]:
    """All but the newest cube of each experiment that is still there."""
    exists = cubes.c.revision_id.in_(sql.select(revisions.c.id))
    query = sql.select(*cubes.c["name", "number"], exists).where(~cubes.c.removed)
    rows: Sequence[Any] = connection.execute(query.order_by(cubes.c.number)).all()
    newest = {name: number for name, number, is_there in rows if is_there}
    return [(name, number) for name, number, _ in rows if newest.get(name) != number]

"""Numbers the published cubes, `results/NAME/vN.zarr`, which plain `xarray.open_zarr` reads."""

import itertools
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.storage import groups, revisions, segments, snapshot, tables
from invstore.storage.cube import cube_of
from invstore.storage.files import METADATA
from invstore.storage.revisions import Revision
from invstore.storage.site import Site
from invstore.storage.snapshot import Snapshot
from invstore.storage.staging import staged
from invstore.storage.statements import insert_all, now, rewrite, select, update
from invstore.storage.tables import cubes

_KEPT = (
    sql.select(tables.revisions.c.id, tables.experiments.c.name, tables.revisions.c.number)
    .join_from(tables.revisions, tables.experiments)
    .where(revisions.IS_KEPT)
)


class Number(NamedTuple):
    """Which cube. Its row will do too."""

    name: str
    number: int


def folder(cube: Number) -> str:
    return f"{cube.name}/v{cube.number}.zarr"


def publish(site: Site, revision: Revision, state: Snapshot) -> Path | str:
    """The published cube of this snapshot, written now unless it exists."""
    name, counts = revision.name, state.counts
    # Cells never change, so within a revision these counts tell snapshots apart.
    facts = {"name": name, "revision_id": revision.id, "done": counts.done, "failed": counts.failed}

    def existing(connection: Connection) -> Any:
        rows = present(connection, *(cubes.c[key] == value for key, value in facts.items()))
        with files.translated(name):
            return next((r for r in rows if files.exists(f"{folder(r)}/{METADATA}")), None)

    def write(draft: str) -> tuple[str, str]:
        cube, path = cube_of(revision, state, site.catalog, files), segments.folder(draft)
        return path, groups.write(cube, files, path)

    def number(connection: Connection, _: int, written: tuple[str, str]) -> tuple[str, str | None]:
        """Where the cube is to be, and the draft to move there."""
        if found := existing(connection):
            return folder(found), None
        draft, checksum = written
        last = connection.scalar(sql.select(sql.func.max(cubes.c.number)).filter_by(name=name))
        with files.translated(name):
            later = (Number(name, n) for n in itertools.count((last or 0) + 1))
            new = next(own for own in later if not files.exists(folder(own)))
        row = new._asdict() | facts | {"checksum": checksum, "removed": False}
        insert_all(connection, cubes, [row])
        retire(connection, name)
        return folder(new), draft

    with site.catalog.read() as connection:
        files = site.files(connection)
        found = existing(connection)
    if found and found.unused_since and not site.catalog.read_only:
        with site.catalog.write() as connection:  # It is wanted again: its grace period restarts.
            update(connection, cubes, *_the(found), unused_since=None)
            retire(connection, name)
    if found:
        return files.address(folder(found))
    with site.catalog.write() as connection:
        claim = site.claim(connection)
    files = claim.files
    with staged(claim, write, number) as (path, draft), files.translated(path):
        if draft:
            files.move(draft, path)
    return files.address(path)


def present(connection: Connection, *conditions: Any) -> list[Any]:
    """The rows of the cubes that have not been deleted."""
    return select(connection, cubes, ~cubes.c.removed, *conditions)


def retire(connection: Connection, name: str | None = None) -> None:
    """Starts the grace period of all cubes but the newest of each experiment's newest revision."""
    rows = present(connection, *([cubes.c.name == name] if name else []))
    kept = {own: owner for own, owner, _ in connection.execute(_KEPT)}
    # The cubes of a renamed experiment stay under its old name, and are superseded.
    own = (row for row in rows if kept.get(row.revision_id) == row.name)
    ranked = sorted(own, key=lambda row: row.revision_id)
    current = {row.name: row.number for row in ranked}
    changed = [
        row._asdict() | {"unused_since": None if row.unused_since else now()}
        for row in rows
        if (current.get(row.name) == row.number) == bool(row.unused_since)
    ]
    rewrite(connection, cubes, changed, ["unused_since"])


def superseded(connection: Connection, before: datetime, irreplaceable: bool) -> list[Any]:
    """The cubes superseded by then. Unless `irreplaceable`, only those that can be made again."""

    def is_a_copy(row: Any) -> bool:
        query = _KEPT.where(tables.revisions.c.id == row.revision_id)
        if not (kept := connection.execute(query).first()):
            return False
        state = snapshot.take(connection, revisions.find(connection, kept.name, kept.number))
        return bool(state.counts.done >= row.done)

    rows = present(connection, cubes.c.unused_since <= before)
    return [row for row in rows if irreplaceable or is_a_copy(row)]


def forget(connection: Connection, cube: Number) -> None:
    update(connection, cubes, *_the(cube), removed=True)


def _the(cube: Number) -> tuple[Any, Any]:
    return cubes.c.name == cube.name, cubes.c.number == cube.number

"""Removes experiments, and collects what has been unused for long enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.storage import publishing, revisions, segments, tables
from invstore.storage.catalog import Catalog, now
from invstore.storage.compaction import compact_all
from invstore.storage.files import Files
from invstore.storage.site import Site
from invstore.storage.staging import discard
from invstore.storage.tables import configurations, cubes, points, settings


@dataclass(frozen=True, kw_only=True)
class Collected:
    """What `gc` did, in segments unless the name says otherwise."""

    compacted: int = 0
    removed: int = 0
    waiting: int = 0  # Unused, and still in their grace period.
    removed_cubes: int = 0
    freed_bytes: int = 0


def remove(connection: Connection, name: str) -> None:
    """Its cells stay for a grace period, in which declaring it again brings them back."""
    experiment = revisions.find(connection, name).experiment_id
    own = sql.select(tables.revisions.c.id).filter_by(experiment_id=experiment)
    members = sql.select(points.c.configuration_id).where(points.c.revision_id.in_(own))
    release = configurations.update().where(configurations.c.id.in_(members))
    connection.execute(release.values(released=now()))
    for table in points, tables.coordinates, tables.labels, tables.mentions:
        connection.execute(table.delete().where(table.c.revision_id.in_(own)))
    connection.execute(tables.revisions.delete().filter_by(experiment_id=experiment))
    connection.execute(tables.experiments.delete().filter_by(id=experiment))
    mentioned = sql.select(tables.mentions.c.attachment_id)
    connection.execute(tables.attachments.delete().where(tables.attachments.c.id.not_in(mentioned)))


def collect(site: Site, grace: timedelta, published: bool) -> Collected:
    """Marks first and deletes afterwards: no commit adopts a segment that is marked."""
    catalog, table = site.catalog, tables.segments
    with catalog.write() as connection:
        files = site.claim(connection)
        _forget_released(connection, now() - grace)
    compacted = compact_all(catalog, files)
    with catalog.write() as connection:
        expired = table.update().where(table.c.unused_since <= now() - grace)
        connection.execute(expired.values(doomed=True))
        unused = sql.select(*table.c["id", "name", "doomed"]).where(
            table.c.unused_since.is_not(None)
        )
        rows = connection.execute(unused).all()
        older = _older_cubes(connection) if published else []
    doomed, freed = [row for row in rows if row.doomed], 0
    for own, name, _ in doomed:
        freed += _bytes(files, segments.folder(name))
        discard(catalog, files, own, name)
    for name, number in older:
        freed += _bytes(files, publishing.folder(name, number))
        remove_cube(catalog, files, name, number)
    return Collected(
        compacted=compacted,
        removed=len(doomed),
        waiting=len(rows) - len(doomed),
        removed_cubes=len(older),
        freed_bytes=freed,
    )


def remove_cube(catalog: Catalog, files: Files, name: str, number: int) -> None:
    path = publishing.folder(name, number)
    with files.translated(path):
        files.remove(path)
    with catalog.write() as connection:
        connection.execute(cubes.update().filter_by(name=name, number=number).values(removed=True))


def _forget_released(connection: Connection, before: datetime) -> None:
    """Forgets the configurations that no experiment has had since that time."""
    placed = sql.exists().where(points.c.configuration_id == configurations.c.id)
    conditions = configurations.c.released <= before, ~placed
    expired = sql.select(configurations.c.id).where(*conditions)
    for table in tables.extents, tables.failures:
        connection.execute(table.delete().where(table.c.configuration_id.in_(expired)))
    if connection.execute(configurations.delete().where(*conditions)).rowcount:
        for column in tables.parameters.c.setting_id, settings.c.id:
            needed = sql.exists().where(configurations.c.setting_id == column)
            connection.execute(column.table.delete().where(~needed))
        # Their cells have had the grace period already.
        segments.retire(connection, before)


def _older_cubes(connection: Connection) -> list[tuple[str, int]]:
    """All but the newest cube of each experiment that is still there."""
    exists = cubes.c.revision_id.in_(sql.select(tables.revisions.c.id))
    query = sql.select(*cubes.c["name", "number"], exists).where(~cubes.c.removed)
    rows: Sequence[Any] = connection.execute(query.order_by(cubes.c.number)).all()
    newest = {name: number for name, number, is_there in rows if is_there}
    return [(name, number) for name, number, _ in rows if newest.get(name) != number]


def _bytes(files: Files, path: str) -> int:
    with files.translated(path):
        return sum(files.sizes(path).values())

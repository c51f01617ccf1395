"""Deletes what has been unused for long enough."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sql

from invstore.storage import configurations, publishing, segments, tables
from invstore.storage.compaction import compact_all
from invstore.storage.files import Files
from invstore.storage.site import Site
from invstore.storage.staging import discard
from invstore.storage.statements import now


@dataclass(frozen=True, kw_only=True)
class Collected:
    """What `gc` did, in segments unless the name says otherwise."""

    compacted: int
    removed: int
    waiting: int  # Unused, and still in their grace period.
    removed_cubes: int
    freed_bytes: int


def collect(site: Site, grace: timedelta, published: bool) -> Collected:
    """Marks first and deletes afterwards: no commit adopts a segment that is marked."""
    catalog, table = site.catalog, tables.segments
    with catalog.write() as connection:
        files = site.claim(connection)
        if configurations.forget_released(connection, now() - grace):
            segments.retire(connection, now() - grace)  # Their cells have had the grace period.
    compacted = compact_all(catalog, files)
    with catalog.write() as connection:
        expired = table.update().where(table.c.unused_since <= now() - grace)
        connection.execute(expired.values(doomed=True))
        unused = sql.select(*table.c["id", "name", "doomed"]).where(~segments.IS_USED)
        rows = connection.execute(unused).all()
        older = publishing.superseded(connection) if published else []
    doomed, freed = [row for row in rows if row.doomed], 0
    for own, name, _ in doomed:
        freed += _bytes(files, segments.folder(name))
        discard(catalog, files, own, name)
    for name, number in older:
        freed += _bytes(files, publishing.folder(name, number))
        publishing.remove(catalog, files, name, number)
    return Collected(
        compacted=compacted,
        removed=len(doomed),
        waiting=len(rows) - len(doomed),
        removed_cubes=len(older),
        freed_bytes=freed,
    )


def _bytes(files: Files, path: str) -> int:
    with files.translated(path):
        return sum(files.sizes(path).values())

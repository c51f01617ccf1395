"""Deletes what has been unused for long enough."""

import errno
import logging
from collections import Counter
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from invstore.errors import InvstoreError
from invstore.storage import publishing, removal, segments, tables
from invstore.storage.compaction import compact_all
from invstore.storage.ownership import Claim
from invstore.storage.site import Site
from invstore.storage.staging import discard
from invstore.storage.statements import now, select, update

_log = logging.getLogger("invstore")


@dataclass(frozen=True, kw_only=True)
class Collected:
    """What `gc` did, in segments unless the name says otherwise."""

    compacted: int
    removed: int
    waiting: int  # Unused, and still in their grace period.
    removed_cubes: int
    waiting_cubes: int
    freed_bytes: int


def collect(site: Site, grace: timedelta, published: bool) -> Collected:
    """Deletes before it writes, since the disk may be too full even for the catalog's journal."""
    table, done = tables.segments, Counter[str]()
    site.catalog.upgrade()
    with site.catalog.read() as connection:
        claim = site.owned(connection)
        # A segment that has been used and retired is never adopted again, and so needs no mark.
        spent = table.c.stamp.is_not(None), table.c.unused_since <= now() - grace
        paths = [segments.folder(row.name) for row in select(connection, table, *spent)]
        paths += map(publishing.folder, publishing.superseded(connection, now() - grace, published))
    done["freed_bytes"] += sum(_free(claim, path) for path in paths)
    with site.catalog.write() as connection:
        claim = site.claim(connection)
        removal.purge(connection, now() - grace)
        publishing.retire(connection)
    _sweep_cubes(claim, now() - grace, published, done)
    _sweep_segments(claim, now() - grace, done)
    try:
        done["compacted"] = compact_all(claim)
    except InvstoreError as error:
        if getattr(error.__cause__, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _log.warning("%s So small segments were not merged.", error)
    _sweep_segments(claim, now() - grace, done)
    with site.catalog.read() as connection:
        done["waiting"] = len(select(connection, table, ~segments.IS_USED))
        done["waiting_cubes"] = len(publishing.superseded(connection, datetime.max, published))
    return Collected(**{field.name: done[field.name] for field in fields(Collected)})


def _sweep_cubes(claim: Claim, before: datetime, published: bool, done: Counter[str]) -> None:
    with claim.catalog.read() as connection:
        rows = publishing.superseded(connection, before, published)
    done["freed_bytes"] += sum(_free(claim, publishing.folder(row)) for row in rows)
    done["removed_cubes"] += len(rows)
    with claim.write() as connection:
        for row in rows:
            publishing.forget(connection, row)


def _sweep_segments(claim: Claim, before: datetime, done: Counter[str]) -> None:
    """Marks first and deletes afterwards: no commit adopts a segment that is marked."""
    table = tables.segments
    with claim.write() as connection:
        update(connection, table, table.c.unused_since <= before, doomed=True)
        rows = select(connection, table, table.c.doomed)
    for row in rows:
        done["freed_bytes"] += _free(claim, segments.folder(row.name))
        discard(claim, row.id, row.name)
    done["removed"] += len(rows)


def _free(claim: Claim, path: str) -> int:
    """Deletes a folder, and returns its bytes."""
    with claim.files.translated(path):
        size = sum(claim.files.sizes(path).values())
        claim.files.remove(path)
    return size

"""Checks every checksum and extent, and drops what is damaged so that a run restores it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import DamageError
from invstore.seeds import Span, gaps
from invstore.storage import groups, publishing, segments, stretches, tables
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files
from invstore.storage.segments import Segment
from invstore.storage.site import Site
from invstore.storage.stretches import Row
from invstore.storage.tables import cubes, extents


class Damage(NamedTuple):
    file: str
    problem: str
    cells: int  # Those to compute again. A published cube is only a copy, and costs none.


def verify(site: Site, repair: bool) -> list[Damage]:
    catalog = site.catalog
    catalog.require_sound()
    with catalog.write() if repair else catalog.read() as connection:
        files = site.claim(connection) if repair else site.mounted(connection)
        published = connection.execute(sql.select(cubes).where(~cubes.c.removed)).all()
        found = list(_check_extents(connection, str(catalog), repair))
        used = segments.used(connection)
    for own, segment in used.items():
        found += _check_segment(catalog, files, own, segment, repair)
    for cube in published:
        try:
            groups.check(files, publishing.folder(cube.name, cube.number), cube.checksum)
        except DamageError as damage:
            found.append(Damage(damage.file, damage.problem, 0))
            if repair:
                publishing.remove(catalog, files, cube.name, cube.number)
    return found


def _check_extents(connection: Connection, catalog: str, repair: bool) -> Iterator[Damage]:
    """Extents must not be empty, overlap, or point outside a segment that is in use."""
    table, earlier = tables.segments, extents.alias()
    size = sql.select(table.c.rows).where(table.c.id == extents.c.segment_id, segments.IS_USED)
    previous = sql.select(earlier.c.stop).where(
        earlier.c.configuration_id == extents.c.configuration_id, earlier.c.start < extents.c.start
    )
    previous = previous.order_by(earlier.c.start.desc()).limit(1)
    length = extents.c.stop - extents.c.start
    wrong = sql.or_(
        length <= 0,
        extents.c.row < 0,
        extents.c.row + length > sql.func.coalesce(size.scalar_subquery(), 0),
        extents.c.start < previous.scalar_subquery(),
    )
    # Dropping one extent may lay bare that the next overlaps too.
    while rows := [row._asdict() for row in connection.execute(extents.select().where(wrong))]:
        cells = sum(max(0, row["stop"] - row["start"]) for row in rows)
        yield Damage(catalog, f"has impossible extents: {len(rows):,}", cells)
        if not repair:
            break
        stretches.replace(connection, extents, rows, [])
        segments.retire(connection)


def _check_segment(
    catalog: Catalog, files: Files, own: int, segment: Segment, repair: bool
) -> Iterator[Damage]:
    with catalog.read() as connection:
        before = stretches.stored(connection, extents.c.segment_id, [own])
    held = [span for span in map(_rows, before) if 0 <= span[0] < span[1] <= segment.rows]
    if not (held and (damage := _damage(files, segment, held))):
        return
    # Only the blocks that cannot be read are lost.
    step = segments.block_rows(segment.rows)
    blocks = [(first, min(first + step, segment.rows)) for first in range(0, segment.rows, step)]
    bad = [block for block in blocks if _damage(files, segment, [block])]
    with catalog.write() if repair else catalog.read() as connection:
        # Looked up again, since the segment may have been compacted and collected meanwhile.
        old = stretches.stored(connection, extents.c.segment_id, [own])
        left = [
            stretches.part(extent, *(row - extent["row"] + extent["start"] for row in span))
            for extent in old
            for span in gaps(_rows(extent), bad)
        ]
        if repair:
            stretches.replace(connection, extents, old, left)
            segments.retire(connection)
    if lost := stretches.cells(old) - stretches.cells(left):
        yield Damage(damage.file, damage.problem, lost)


def _rows(extent: Row) -> Span:
    return extent["row"], extent["row"] + extent["stop"] - extent["start"]


def _damage(files: Files, segment: Segment, rows: list[Span]) -> DamageError | None:
    try:
        segments.Reader(files, segment).read(segment.variables, *np.array(rows).T)
    except DamageError as damage:
        return damage
    return None

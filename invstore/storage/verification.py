"""Checks every checksum and extent, and drops what is damaged so that a run restores it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import CorruptCatalogError, DamageError
from invstore.seeds import Span, gaps
from invstore.storage import groups, publishing, seals, segments, shards, stretches, tables
from invstore.storage.ownership import Claim
from invstore.storage.segments import Segment
from invstore.storage.site import Site
from invstore.storage.statements import batches, insert_all, select
from invstore.storage.stretches import Row
from invstore.storage.tables import extents, failures

_ROWS_AT_ONCE = 10_000


class Damage(NamedTuple):
    file: str
    problem: str
    cells: int  # Those to compute again. A published cube is only a copy, and costs none.


def verify(site: Site, repair: bool) -> list[Damage]:
    catalog = site.catalog
    catalog.require_sound()
    with catalog.write() if repair else catalog.read() as connection:
        found = [d for t in tables.SEALED for d in _check_rows(connection, t, str(catalog), repair)]
        claim = site.claim(connection) if repair else Claim(catalog, site.mounted(connection))
        if found and not repair:
            return found  # The rest would be judged by rows that are wrong.
        found += _check_extents(connection, str(catalog), repair)
        published, used = publishing.present(connection), segments.used(connection)
    for own, segment in used.items():
        found += _check_segment(claim, own, segment, repair)
    for cube in published:
        path = publishing.folder(cube)
        try:
            groups.check(claim.files, path, cube.checksum)
        except DamageError as damage:
            found.append(Damage(damage.file, damage.problem, 0))
            if repair:
                with claim.write() as connection, claim.files.translated(path):
                    claim.files.remove(path)
                    publishing.forget(connection, cube)
    return found


def abandon(site: Site) -> int:
    """Forgets the cells whose files are not there, and returns their count.

    The files' names are forgotten too, so that no `gc` deletes them if they do come back.
    """
    with site.catalog.write() as connection:
        files, table = site.start_anew(connection).files, tables.segments
        with files.translated(""):
            rows = select(connection, table)
            lost = [row.id for row in rows if not files.exists(segments.folder(row.name))]
            for cube in publishing.present(connection):
                if not files.exists(publishing.folder(cube)):
                    publishing.forget(connection, cube)
        old = stretches.stored(connection, extents.c.segment_id, lost)
        stretches.replace(connection, extents, old, [])
        for some in batches(lost):
            connection.execute(table.delete().where(table.c.id.in_(some)))
    return stretches.cells(old)


def _check_rows(
    connection: Connection, table: sql.Table, catalog: str, repair: bool
) -> Iterator[Damage]:
    """A row is mended if it can be. Otherwise only those that a run makes again can be dropped."""
    problem = f"has a damaged row in its table of {table.name}"
    try:
        with connection.execute(
            table.select().execution_options(yield_per=_ROWS_AT_ONCE)
        ) as result:
            rows = [row for some in result.partitions() for row in seals.broken(table, some)]
    except seals.MISREADINGS:
        raise CorruptCatalogError(catalog, problem) from None
    for row in rows:
        mended = seals.mended(table, row) if table in (extents, tables.points) else None
        if not (mended or table in (extents, failures, tables.warnings)):
            raise CorruptCatalogError(catalog, problem)
        is_lost = table is extents and not mended and type(row.start) is type(row.stop) is int
        yield Damage(catalog, problem, max(0, row.stop - row.start) if is_lost else 0)
        if repair:
            connection.execute(
                table.delete().where(*(c == row._mapping[c] for c in table.primary_key))
            )
            insert_all(
                connection, table, [dict(zip(row._fields, mended, strict=True))] if mended else []
            )
    if rows and repair:
        segments.retire(connection)


def _check_extents(connection: Connection, catalog: str, repair: bool) -> Iterator[Damage]:
    """Extents must not be empty, share seeds or rows, or point outside a segment that is in use."""
    table, earlier = tables.segments, extents.alias()
    size = sql.select(table.c.rows).where(table.c.id == extents.c.segment_id, segments.IS_USED)
    previous = sql.select(earlier.c.stop).where(
        earlier.c.configuration_id == extents.c.configuration_id, earlier.c.start < extents.c.start
    )
    previous = previous.order_by(earlier.c.start.desc()).limit(1)
    length = extents.c.stop - extents.c.start
    neighbours: dict[str, Any] = {"partition_by": extents.c.segment_id, "order_by": extents.c.row}
    places = sql.select(
        *extents.c["configuration_id", "start"],
        sql.or_(
            sql.func.lag(extents.c.row + length).over(**neighbours) > extents.c.row,
            sql.func.lead(extents.c.row).over(**neighbours) < extents.c.row + length,
        ).label("is_shared"),
    ).subquery()
    sharing = sql.select(*places.c["configuration_id", "start"]).where(places.c.is_shared)
    wrong = sql.or_(
        sql.tuple_(*extents.primary_key).in_(sharing),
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


def _check_segment(claim: Claim, own: int, segment: Segment, repair: bool) -> Iterator[Damage]:
    catalog, files = claim
    with catalog.read() as connection:
        before = stretches.stored(connection, extents.c.segment_id, [own])
    held = [span for span in map(rows_of, before) if 0 <= span[0] < span[1] <= segment.rows]
    reader = segments.Reader(files, segment)
    if not (held and (damage := damage_in(reader, segment, held))):
        return
    # Only the blocks that cannot be read are lost.
    step = shards.block_rows(segment.rows)
    if segment.arrays:
        step = min(step, max(1, shards.BLOCK_ROWS * segment.rows // segment.numbers))
    blocks = [(first, min(first + step, segment.rows)) for first in range(0, segment.rows, step)]
    bad = [block for block in blocks if damage_in(reader, segment, [block])]
    with claim.write() if repair else catalog.read() as connection:
        # Looked up again, since the segment may have been compacted and collected meanwhile.
        old = stretches.stored(connection, extents.c.segment_id, [own])
        left = [
            stretches.part(extent, *(row - extent["row"] + extent["start"] for row in span))
            for extent in old
            for span in gaps(rows_of(extent), bad)
        ]
        if repair:
            stretches.replace(connection, extents, old, left)
            segments.retire(connection)
    if lost := stretches.cells(old) - stretches.cells(left):
        yield Damage(damage.file, damage.problem, lost)


def rows_of(extent: Row) -> Span:
    return extent["row"], extent["row"] + extent["stop"] - extent["start"]


def damage_in(reader: segments.Reader, segment: Segment, rows: list[Span]) -> DamageError | None:
    starts, stops = np.array(rows).T
    try:
        reader.read(segment.variables, starts, stops)
        for name in reader.arrays.variables:
            reader.arrays.stacks(name, starts, stops)
    except DamageError as damage:
        return damage
    return None

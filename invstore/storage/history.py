"""What the catalog can tell about runs and about cells without a result, as records."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Layout
from invstore.storage import tables
from invstore.storage.revisions import IS_KEPT, Revision, named
from invstore.storage.statements import columns_in, select
from invstore.storage.tables import configurations, extents, points, revisions

Record = dict[str, Any]

RUN_COLUMNS = (
    *("run", "name", "revision", "started", "finished", "computed", "seconds"),
    *("host", "versions", "declaration"),
)
_TOTALS = sql.func.sum(extents.c.stop - extents.c.start), sql.func.sum(extents.c.seconds)


def runs(connection: Connection) -> list[Record]:
    """Every run that had cells to compute. One that was cut short has no `finished`."""
    rows = (row._asdict() | {"run": row.id} for row in select(connection, tables.runs))
    return [{name: row[name] for name in RUN_COLUMNS} for row in rows]


def revisions_of(connection: Connection, name: str) -> list[Record]:
    return [
        {"revision": row.number, "declared": row.declared, "declaration": row.declaration}
        for row in select(connection, revisions, named(name), IS_KEPT)
    ]


def timings(connection: Connection, revision: Revision, layout: Layout) -> list[Record]:
    """The cells and the compute time that each run gave to each point of the grid."""
    keys = points.c.position, extents.c.run_id
    query = (
        sql.select(*keys, *_TOTALS)
        .join(extents, extents.c.configuration_id == points.c.configuration_id)
        .where(points.c.revision_id == revision.id)
    )
    return [
        layout.labels(position) | {"run": run, "cells": int(cells), "seconds": seconds}
        for position, run, cells, seconds in connection.execute(
            query.group_by(*keys).order_by(*keys)
        )
    ]


def costs(connection: Connection, ids: Sequence[int]) -> dict[int, float]:
    """The seconds that a cell has taken, for those of the configurations that have results."""
    column = extents.c.configuration_id
    rows = columns_in(connection, sql.select(column, *_TOTALS).group_by(column), column, ids)
    return {own: seconds / int(cells) for own, cells, seconds in rows}


def failures(connection: Connection, revision: Revision, layout: Layout) -> list[Record]:
    """Each stretch of seeds that failed for one reason, with its labels."""
    query = (
        sql.select(points.c.position, *tables.failures.c["start", "stop", "reason", "traceback"])
        .join(tables.failures, tables.failures.c.configuration_id == points.c.configuration_id)
        .where(points.c.revision_id == revision.id)
        .order_by(points.c.position, tables.failures.c.start)
    )
    seeds, records = layout.seeds, []
    for position, start, stop, reason, traceback in connection.execute(query).all():
        first, last = seeds.place([start, stop]).tolist()
        if first < last:
            which = {"first_seed": int(seeds.labels[first]), "cells": last - first}
            why = {"reason": reason, "traceback": traceback}
            records.append(layout.labels(position) | which | why)
    return records


def by_reason(records: Sequence[Mapping[str, Any]]) -> list[Record]:
    """Of the failures with one reason the first, with the cells of them all."""
    reasons: dict[str, Record] = {}
    for failure in records:
        reasons.setdefault(failure["reason"], {**failure, "cells": 0})["cells"] += failure["cells"]
    return list(reasons.values())


def unmet(connection: Connection, revision: Revision) -> list[str]:
    """The reasons for which configurations are not applicable."""
    query = (
        sql.select(configurations.c.unmet)
        .select_from(points.join(configurations))
        .where(points.c.revision_id == revision.id, configurations.c.unmet.is_not(None))
    )
    return sorted(connection.scalars(query.distinct()))

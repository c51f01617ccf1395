"""What the catalog can tell about runs and about cells without a result, as records."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Layout
from invstore.storage import tables
from invstore.storage.revisions import IS_KEPT, Revision, named
from invstore.storage.statements import columns_in, records, select
from invstore.storage.tables import configurations, extents, points, revisions

Record = dict[str, Any]

RUN_COLUMNS = (
    *("run", "name", "revision", "started", "finished", "computed", "seconds"),
    *("host", "versions", "declaration"),
)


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
    totals: dict[int, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(lambda: [0, 0.0]))
    here = points.c.revision_id == revision.id
    members = extents.c.configuration_id.in_(sql.select(points.c.configuration_id).where(here))
    for owner, start, stop, _, _, run, seconds, _ in records(connection, extents, members).tolist():
        totals[owner][run][0] += stop - start
        totals[owner][run][1] += seconds
    return [
        layout.labels(position) | {"run": run, "cells": cells, "seconds": seconds}
        for _, position, owner, _ in sorted(records(connection, points, here).tolist())
        for run, (cells, seconds) in sorted(totals[owner].items())
    ]


def costs(connection: Connection, ids: Sequence[int]) -> dict[int, float]:
    """The seconds that a cell has taken, for those of the configurations that have results."""
    column = extents.c.configuration_id
    totals = sql.func.sum(extents.c.stop - extents.c.start), sql.func.sum(extents.c.seconds)
    rows = columns_in(connection, sql.select(column, *totals).group_by(column), column, ids)
    return {own: seconds / int(cells) for own, cells, seconds in rows}


def failures(connection: Connection, revision: Revision, layout: Layout) -> list[Record]:
    """Each stretch of seeds that failed for one reason, with its labels."""
    here, failed = points.c.revision_id == revision.id, tables.failures
    members = failed.c.configuration_id.in_(sql.select(points.c.configuration_id).where(here))
    owners, found = defaultdict(list), []
    for row in select(connection, failed, members):
        owners[row.configuration_id].append(row)
    here &= points.c.configuration_id.in_(sql.select(failed.c.configuration_id))
    for _, position, owner, _ in sorted(records(connection, points, here).tolist()):
        for row in owners[owner]:
            first, last = layout.seeds.place([row.start, row.stop]).tolist()
            if first < last:
                which = {"first_seed": int(layout.seeds.labels[first]), "cells": last - first}
                why = {"reason": row.reason, "traceback": row.traceback}
                found.append(layout.labels(position) | which | why)
    return found


def by_reason(stretches: Sequence[Mapping[str, Any]]) -> list[Record]:
    """Of the failures with one reason the first, with the cells of them all."""
    reasons: dict[str, Record] = {}
    for failure in stretches:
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

"""What the catalog can tell about runs and about cells without a result, as records."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Layout
from invstore.storage import tables
from invstore.storage.revisions import IS_KEPT, Revision, named
from invstore.storage.snapshot import Snapshot
from invstore.storage.statements import columns_in, records, select, select_in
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


def usages(connection: Connection) -> dict[str, dict[int, Record]]:
    """For each key of a user's code, what it used in each run."""
    found = defaultdict[str, dict[int, Record]](dict)
    for run in select(connection, tables.runs, tables.runs.c.usage.is_not(None)):
        for key, record in (run.usage or {}).items():
            found[key][run.id] = record | {"token": run.token, "of": (run.name, run.revision)}
    return dict(found)


def failures(connection: Connection, state: Snapshot, is_unmet: bool = False) -> list[Record]:
    """Each stretch of seeds that failed for one reason, or that the model called not applicable."""
    spans = state.excluded if is_unmet else state.failures
    rows = select_in(
        connection, tables.failures.c.configuration_id, np.unique(spans.configuration).tolist()
    )
    return _labelled(
        state,
        [
            (row[:3], {"reason": row.reason, "traceback": row.traceback})
            for row in rows
            if row.is_unmet == is_unmet
        ],
    )


def warnings(connection: Connection, state: Snapshot) -> list[Record]:
    """Each warning of each stretch of seeds."""
    rows = select_in(
        connection,
        tables.warnings.c.configuration_id,
        np.unique(state.extents.configuration).tolist(),
    )
    return _labelled(
        state, [(row[:3], {"warning": line}) for row in rows for line in row.text.split("\n")]
    )


def stragglers(connection: Connection, state: Snapshot) -> list[Record]:
    """The cells for which an unfinished run has been waiting, and that still have no outcome."""
    runs = select(connection, tables.runs, tables.runs.c.finished.is_(None))
    slow = [(run, *cell) for run in runs for cell in run.slow or ()]
    lacking = dict(state.missing()) if slow else {}
    return _labelled(
        state,
        [
            (
                (own, seed, seed + 1),
                {"seconds": time.time() - since, "run": run.id, "host": run.host},
            )
            for run, own, seed, since in slow
            if any(a <= state.layout.seeds.place(seed) < b for a, b in lacking.get(own, ()))
        ],
    )


def _labelled(state: Snapshot, stretches: Sequence[tuple[Sequence[int], Record]]) -> list[Record]:
    """Facts about a configuration's seeds from start to stop, at each point where it stands."""
    seeds, facts, found = state.layout.seeds, defaultdict(list), []
    for (owner, start, stop), fact in sorted(stretches, key=lambda stretch: tuple(stretch[0])):
        first, last = (
            seeds.place([start, stop]).clip(max=state.seeds_of(np.array([owner]))).tolist()
        )
        if first < last:
            facts[owner].append(
                {"first_seed": int(seeds.labels[first]), "cells": last - first} | fact
            )
    flat = state.configurations.ravel()
    for position in np.flatnonzero(np.isin(flat, list(facts))).tolist():
        labels = state.layout.labels(position)
        found += [labels | fact for fact in facts[int(flat[position])]]
    return found


def by_reason(stretches: Sequence[Mapping[str, Any]], reason: str = "reason") -> list[Record]:
    """Of the stretches with one reason the first, with the cells of them all."""
    reasons: dict[str, Record] = {}
    for own in stretches:
        reasons.setdefault(own[reason], {**own, "cells": 0})["cells"] += own["cells"]
    return list(reasons.values())


def unmet(connection: Connection, revision: Revision) -> list[str]:
    """The reasons for which configurations are not applicable."""
    query = (
        sql.select(configurations.c.unmet)
        .select_from(points.join(configurations))
        .where(points.c.revision_id == revision.id, configurations.c.unmet.is_not(None))
    )
    return sorted(connection.scalars(query.distinct()))

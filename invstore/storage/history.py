"""What the catalog can tell about runs and about cells without a result, as records."""

from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.storage.snapshot import Snapshot
from invstore.storage.tables import (
    configurations,
    experiments,
    extents,
    points,
    revisions,
    segments,
    settings,
)
from invstore.storage.tables import failures as failure_table
from invstore.storage.tables import runs as run_table

Record = dict[str, Any]


def runs(connection: Connection) -> list[Record]:
    """Every run that had cells to compute. One that was cut short has no `finished`."""
    computed = (
        sql.select(sql.func.coalesce(sql.func.sum(extents.c.stop - extents.c.start), 0))
        .join_from(extents, segments)
        .where(segments.c.run_id == run_table.c.id)
    )
    query = sql.select(
        run_table.c.id.label("run"),
        experiments.c.name,
        revisions.c.number.label("revision"),
        *run_table.c["started", "finished"],
        computed.scalar_subquery().label("computed"),
        *run_table.c["host", "versions"],
    ).select_from(run_table.join(revisions).join(experiments))
    return [row._asdict() for row in connection.execute(query.order_by(run_table.c.id))]


def failures(connection: Connection, snapshot: Snapshot) -> list[Record]:
    """Each stretch of seeds that failed for one reason, with its labels."""
    query = (
        sql.select(points.c.position, *failure_table.c["start", "stop", "reason", "traceback"])
        .join(failure_table, failure_table.c.configuration_id == points.c.configuration_id)
        .where(points.c.revision_id == snapshot.revision.id)
        .order_by(points.c.position, failure_table.c.start)
    )
    seeds, records = snapshot.layout.seeds, []
    for position, start, stop, reason, traceback in connection.execute(query).all():
        first, last = seeds.place([start, stop]).tolist()
        if first < last:
            which = {"first_seed": int(seeds.labels[first]), "cells": last - first}
            why = {"reason": reason, "traceback": traceback}
            records.append(snapshot.labels(position) | which | why)
    return records


def unmet(connection: Connection, snapshot: Snapshot) -> list[str]:
    """The reasons for which configurations are not applicable."""
    query = (
        sql.select(settings.c.unmet)
        .select_from(points.join(configurations).join(settings))
        .where(points.c.revision_id == snapshot.revision.id, settings.c.unmet.is_not(None))
    )
    return sorted(connection.scalars(query.distinct()))

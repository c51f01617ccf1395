"""Runs, and the transaction that makes their results exist."""

import platform
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.seeds import Span, gaps, spans
from invstore.storage import segments, tables
from invstore.storage.catalog import Catalog, insert, insert_all, now, select_in
from invstore.storage.outcomes import Failure, Result
from invstore.storage.revisions import Revision

Row = dict[str, Any]


class Run:
    """One attempt at a revision's missing cells."""

    def __init__(
        self, catalog: Catalog, results: Path, revision: Revision, versions: dict[str, str]
    ) -> None:
        self._catalog, self._results = catalog, results
        with catalog.write() as connection:
            self._id = insert(
                connection,
                tables.runs,
                revision_id=revision.id,
                started=now(),
                host=platform.node(),
                versions=versions,
            )

    def commit(self, outcomes: Sequence[Result | Failure]) -> int:
        """Stores the outcomes, less the seeds that exist already. Returns the new cells' count."""
        ordered = sorted(outcomes, key=lambda o: (o.configuration, o.seeds[0]))
        results = [outcome for outcome in ordered if isinstance(outcome, Result)]
        failed = [
            row | {"run_id": self._id, "reason": outcome.reason, "traceback": outcome.traceback}
            for outcome in ordered
            if isinstance(outcome, Failure)
            for row in _rows(outcome)
        ]
        # The segment comes first: until an extent points at it, it is only an unused file.
        segment = self._write(results) if results else None
        touched = sorted({outcome.configuration for outcome in outcomes})
        with self._catalog.write() as connection:
            stored = _stored(connection, tables.extents, touched)
            extents = _without(_extents(results), stored)
            if segment and extents:
                owner = insert(connection, tables.segments, run_id=self._id, **segment._asdict())
                insert_all(connection, tables.extents, [e | {"segment_id": owner} for e in extents])
            _replace_failures(connection, touched, _without(_joined(failed), stored), extents)
        return sum(extent["stop"] - extent["start"] for extent in extents)

    def finish(self) -> None:
        with self._catalog.write() as connection:
            connection.execute(tables.runs.update().filter_by(id=self._id).values(finished=now()))

    def _write(self, results: list[Result]) -> segments.Segment:
        variables = list(dict.fromkeys(name for result in results for name in result.values))
        cells = np.full((sum(result.seeds.size for result in results), len(variables)), np.nan)
        row = 0
        for result in results:
            for name, values in result.values.items():
                cells[row : row + values.size, variables.index(name)] = values
            row += result.seeds.size
        return segments.write(self._results, variables, cells)


def _rows(outcome: Result | Failure) -> list[Row]:
    return [
        {"configuration_id": outcome.configuration, "start": start, "stop": stop}
        for start, stop in spans(outcome.seeds)
    ]


def _extents(results: list[Result]) -> list[Row]:
    extents, row = _joined(span for result in results for span in _rows(result)), 0
    for extent in extents:
        extent["row"] = row
        row += extent["stop"] - extent["start"]
    return extents


def _joined(rows: Iterable[Row]) -> list[Row]:
    """One row for each stretch of rows that adjoin and are otherwise equal."""
    joined: list[Row] = []
    for row in rows:
        if joined and joined[-1] | {"start": joined[-1]["stop"], "stop": row["stop"]} == row:
            joined[-1]["stop"] = row["stop"]
        else:
            joined.append(row)
    return joined


def _stored(connection: Connection, table: sql.Table, configurations: list[int]) -> list[Row]:
    rows = select_in(connection, sql.select(table), table.c.configuration_id, configurations)
    return [row._asdict() for row in rows]


def _without(rows: list[Row], others: list[Row]) -> list[Row]:
    """The rows, cut down to the seeds that none of the other, disjoint rows has."""
    taken: dict[int, list[Span]] = defaultdict(list)
    for other in sorted(others, key=itemgetter("start")):
        taken[other["configuration_id"]].append((other["start"], other["stop"]))
    left = []
    for row in rows:
        near = taken[row["configuration_id"]]
        later = range(bisect_right(near, row["start"], key=itemgetter(1)), len(near))
        for start, stop in gaps((row["start"], row["stop"]), (near[i] for i in later)):
            moved = {"row": row["row"] + start - row["start"]} if "row" in row else {}
            left.append(row | {"start": start, "stop": stop} | moved)
    return left


def _replace_failures(
    connection: Connection, touched: list[int], failed: list[Row], done: list[Row]
) -> None:
    """Records the new failures, and forgets the older ones of seeds that were tried again."""
    older = _stored(connection, tables.failures, touched)
    if older:
        same = tables.failures.c.configuration_id == sql.bindparam("key")
        keys = [{"key": key} for key in {row["configuration_id"] for row in older}]
        connection.execute(tables.failures.delete().where(same), keys)
    insert_all(connection, tables.failures, _without(older, failed + done) + failed)

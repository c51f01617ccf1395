"""Runs, and the transaction that makes their results exist."""

import platform
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import NotFoundError
from invstore.seeds import Span, spans
from invstore.storage import segments, stretches, tables
from invstore.storage.compaction import compact
from invstore.storage.outcomes import Failure, Outcome, Result
from invstore.storage.revisions import Revision
from invstore.storage.segments import Segment
from invstore.storage.site import Site
from invstore.storage.staging import staged
from invstore.storage.statements import by_id, insert, insert_all, now, rewrite, stamp, update
from invstore.storage.stretches import Row
from invstore.storage.waiting import patiently


class Run:
    """One attempt at the cells that a revision lacked at the stamp `since`.

    Once it has begun it waits out an outage. Each of its steps is therefore safe to repeat, also
    after a commit that took effect but was never acknowledged.
    """

    def __init__(
        self,
        site: Site,
        revision: Revision,
        versions: dict[str, str],
        since: int = 0,
        usage: Mapping[str, Mapping[str, Any]] = {},
    ) -> None:
        """`usage` is what the row starts with for each key of a user's code."""
        self._usage = usage
        self._noted: dict[str, Any] = {"usage": dict(usage) or None, "slow": None}
        self._catalog, self._revision, self._seen = site.catalog, revision, since
        with self._catalog.write() as connection:
            self._claim = site.claim(connection)
            self._id = insert(
                connection,
                tables.runs,
                name=revision.name,
                revision=revision.revision,
                started=now(),
                computed=0,
                seconds=0.0,
                host=platform.node(),
                token=uuid.uuid4().hex,
                versions=versions,
                usage=self._noted["usage"],
                declaration=revision.declaration,
            )

    def commit(self, outcomes: Sequence[Outcome]) -> int:
        """Stores the outcomes, less the seeds that exist already. Returns the new cells' count."""
        failed, warned = list[Failure](), list[Row]()
        # A segment for each set of variables, so that no cube gains those of another's priors.
        alike: dict[object, list[Result]] = defaultdict(list)
        for outcome in sorted(outcomes, key=lambda o: (o.configuration, o.seeds[0])):
            if isinstance(outcome, Result):
                alike[outcome.kind].append(outcome)
            elif isinstance(outcome, Failure):
                failed.append(outcome)
            else:
                warned += [row | {"text": _storable(outcome.text)} for row in self._rows(outcome)]
        warned = stretches.joined(stretches.disjoint(warned), "text")
        count = sum(patiently(partial(self._store, results, warned)) for results in alike.values())
        if failed:
            patiently(partial(self._record, failed))
        patiently(partial(compact, self._claim))
        return count

    def note(self, record: Mapping[str, Any], slow: Sequence[tuple[int, int, float]]) -> None:
        """What the code has used, and the configuration, seed and start of each slow cell."""
        usage = {
            key: {**own, **record, "files": own["files"] | record["files"]}
            for key, own in self._usage.items()
        }
        noted: dict[str, Any] = {"usage": usage or None, "slow": list(slow) or None}

        def write() -> None:
            with self._catalog.write() as connection:
                update(connection, tables.runs, tables.runs.c.id == self._id, **noted)

        if noted != self._noted:
            patiently(write)
            self._noted = noted

    def news(self) -> dict[int, list[Span]]:
        """The seeds of each configuration that other runs have committed since the last call."""
        return patiently(self._news)

    def finish(self) -> int:
        """Returns the count of all its new cells."""
        return patiently(self._finish)

    def _news(self) -> dict[int, list[Span]]:
        extents, found = tables.extents, defaultdict(list)
        fresh = sql.select(tables.segments.c.id).where(tables.segments.c.stamp > self._seen)
        columns = extents.c["configuration_id", "start", "stop"]
        query = sql.select(*columns).where(
            extents.c.segment_id.in_(fresh), extents.c.run_id != self._id
        )
        with self._catalog.read() as connection:
            for owner, start, stop in connection.execute(query).all():
                found[owner].append((start, stop))
            self._seen = stamp(connection)
        return found

    def _finish(self) -> int:
        with self._catalog.write() as connection:
            update(connection, tables.runs, tables.runs.c.id == self._id, finished=now())
            return int(by_id(connection, tables.runs, [self._id])[self._id].computed)

    def _store(self, results: list[Result], warned: list[Row]) -> int:
        extents = stretches.laid_out(
            row | {"seconds": result.seconds * (row["stop"] - row["start"]) / result.seeds.size}
            for result in results
            for row in self._rows(result)
        )
        write = partial(segments.write_results, self._claim.files, results=results)
        with staged(self._claim, write, partial(self._adopt, extents, warned)) as count:
            return count

    def _adopt(
        self,
        extents: list[Row],
        warned: list[Row],
        connection: Connection,
        own: int,
        segment: Segment,
    ) -> int:
        new = self._unclaimed(connection, extents)
        adopt(connection, own, segment, new, warned)
        run, count = by_id(connection, tables.runs, [self._id])[self._id], stretches.cells(new)
        seconds = run.seconds + sum(row["seconds"] for row in extents)
        totals = {"computed": run.computed + count, "seconds": seconds}
        rewrite(connection, tables.runs, [run._asdict() | totals], list(totals))
        return count

    def _record(self, failed: list[Failure]) -> None:
        rows = (
            row
            | {"reason": _storable(failure.reason), "traceback": _storable(failure.traceback)}
            | {"is_unmet": failure.is_unmet}
            for failure in failed
            for row in self._rows(failure)
        )
        with self._catalog.write() as connection:
            new = self._unclaimed(
                connection, stretches.joined(rows, "reason", "traceback", "is_unmet")
            )
            _forget(connection, tables.failures, new)
            insert_all(connection, tables.failures, new)

    def _unclaimed(self, connection: Connection, rows: list[Row]) -> list[Row]:
        """The rows less the seeds that have a result."""
        kept = sql.select(tables.revisions.c.id).filter_by(id=self._revision.id, removed=None)
        if not connection.scalar(kept):
            raise NotFoundError(f"{self._revision.name} was removed while it ran.")
        return stretches.without(stretches.disjoint(rows), beside(connection, tables.extents, rows))

    def _rows(self, outcome: Outcome) -> list[Row]:
        common = {"configuration_id": outcome.configuration, "run_id": self._id}
        return [common | {"start": start, "stop": stop} for start, stop in spans(outcome.seeds)]


def adopt(
    connection: Connection, own: int, segment: Segment, new: list[Row], warned: list[Row]
) -> None:
    """Makes these cells of the segment exist. They bring their warnings, and replace failures."""
    if new:
        segments.use(connection, own, segment)
        insert_all(connection, tables.extents, [row | {"segment_id": own} for row in new])
        _forget(connection, tables.failures, new)
        _forget(connection, tables.warnings, new)
        others = stretches.without(warned, new)
        insert_all(connection, tables.warnings, stretches.without(warned, others))


def beside(connection: Connection, table: sql.Table, rows: list[Row]) -> list[Row]:
    """What the table holds for the configurations of these rows."""
    return stretches.stored(connection, table.c.configuration_id, owners(rows))


def owners(rows: Iterable[Row]) -> list[int]:
    return sorted({row["configuration_id"] for row in rows})


def _forget(connection: Connection, table: sql.Table, tried: list[Row]) -> None:
    """Forgets the earlier failures or warnings of seeds that were tried again."""
    older = beside(connection, table, tried)
    stretches.replace(connection, table, older, stretches.without(older, tried))


def _storable(text: str) -> str:
    """An exception's text may hold anything, but a database takes only Unicode without NUL."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")

"""What exists of one revision at one moment."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Layout
from invstore.seeds import Ints, Span, gaps
from invstore.storage import revisions, tables
from invstore.storage.catalog import select_in
from invstore.storage.outcomes import Configuration
from invstore.storage.revisions import Revision
from invstore.storage.segments import Segment


class Spans(NamedTuple):
    """Extents or failures, by configuration and seed, with their places on the seed axis."""

    configuration: Ints
    first: Ints
    last: Ints  # Exclusive.
    segment: Ints
    offset: Ints  # A seed's row in the segment, less the seed.

    @property
    def cells(self) -> int:
        return int((self.last - self.first).sum())


class Counts(NamedTuple):
    """Distinct cells: a configuration that stands at two points of the grid counts once."""

    cells: int
    done: int
    pending: int
    failed: int
    not_applicable: int


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    revision: Revision
    layout: Layout
    configurations: Ints  # At each point of the grid.
    not_applicable: Ints  # The distinct configurations that have no meaning.
    extents: Spans
    failures: Spans
    segments: dict[int, Segment]
    provenance: list[dict[str, Any]]  # Of the runs that wrote the segments.

    @cached_property
    def distinct(self) -> Ints:
        return np.unique(self.configurations)

    @property
    def counts(self) -> Counts:
        seeds, done, failed = self.layout.seeds.size, self.extents.cells, self.failures.cells
        cells, unmet = self.distinct.size * seeds, self.not_applicable.size * seeds
        return Counts(cells, done, cells - done - failed - unmet, failed, unmet)

    @property
    def variables(self) -> dict[str, str]:
        """Those that were declared or stored, with their long names."""
        stored = {name: name for segment in self.segments.values() for name in segment.variables}
        return self.layout.variables | stored | self.layout.variables

    def missing(self) -> Iterator[tuple[int, list[Span]]]:
        """Each configuration with cells to compute, and their places on the seed axis."""
        owner, first, last, *_ = self.extents
        wanted = np.setdiff1d(self.distinct, self.not_applicable, assume_unique=True)
        begin, end = owner.searchsorted(wanted), owner.searchsorted(wanted, "right")
        so_far, seeds = np.r_[0, (last - first).cumsum()], self.layout.seeds.size
        for i in np.flatnonzero(so_far[end] - so_far[begin] < seeds):
            own = slice(begin[i], end[i])
            taken = zip(first[own].tolist(), last[own].tolist(), strict=True)
            yield int(wanted[i]), gaps((0, seeds), taken)

    def labels(self, position: int) -> dict[str, Any]:
        """The labels of a point of the grid, given by its place in row-major order."""
        index = zip(
            self.layout.dimensions, np.unravel_index(position, self.layout.shape), strict=True
        )
        return {name: self.layout.coordinates[name].values[i] for name, i in index}


def take(connection: Connection, revision: Revision) -> Snapshot:
    layout = revisions.layout(connection, revision)
    points, extents, failures = tables.points, tables.extents, tables.failures
    members = sql.select(points.c.configuration_id).filter_by(revision_id=revision.id)

    def spans(table: sql.Table, *location: Any) -> Spans:
        columns = table.c["configuration_id", "start", "stop"]
        query = sql.select(*columns, *location).where(columns[0].in_(members))
        owner, start, stop, *rest = _integers(connection, query.order_by(*columns[:2]))
        first, last = layout.seeds.place(start), layout.seeds.place(stop)
        return Spans(*(column[first < last] for column in (owner, first, last, *rest)))

    stored = spans(extents, extents.c.segment_id, extents.c.row - extents.c.start)
    query = sql.select(tables.segments, *tables.runs.c["started", "versions"]).join(tables.runs)
    owners = select_in(connection, query, tables.segments.c.id, np.unique(stored.segment).tolist())
    runs = {o.run_id: {"started": f"{o.started.isoformat()}Z", **o.versions} for o in owners}
    unmet = (
        sql.select(tables.configurations.c.id)
        .join(tables.settings)
        .where(tables.settings.c.unmet.is_not(None), tables.configurations.c.id.in_(members))
    )
    return Snapshot(
        revision=revision,
        layout=layout,
        configurations=_integers(connection, members.order_by(points.c.position)).reshape(
            layout.shape
        ),
        not_applicable=_integers(connection, unmet)[0],
        extents=stored,
        failures=spans(failures, sql.literal(0), sql.literal(0)),
        segments={owner.id: Segment(owner.name, owner.variables) for owner in owners},
        provenance=[runs[run] for run in sorted(runs)],
    )


def configurations(connection: Connection, ids: Sequence[int]) -> dict[int, Configuration]:
    """What the engine needs to compute these configurations."""
    table, settings = tables.configurations, tables.settings
    rows = select_in(connection, sql.select(table), table.c.id, ids)
    wanted = sorted({row.setting_id for row in rows})
    query = sql.select(*settings.c["id", "plain", "noise_key"])
    shared = {row.id: row for row in select_in(connection, query, settings.c.id, wanted)}
    return {
        own: Configuration(own, shared[setting].plain, n, shared[setting].noise_key)
        for own, setting, n in rows
    }


def _integers(connection: Connection, query: sql.Select[Any]) -> Ints:
    """The result, with a row for each column."""
    flat = itertools.chain.from_iterable(connection.execute(query).all())
    return np.fromiter(flat, np.int64).reshape(-1, len(query.selected_columns)).T

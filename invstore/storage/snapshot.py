"""What exists of some configurations at one moment."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Grid, Layout
from invstore.seeds import Ints, Seeds, Span, gaps
from invstore.storage import configurations, revisions, segments, tables
from invstore.storage.catalog import Catalog
from invstore.storage.outcomes import Configuration
from invstore.storage.revisions import Revision
from invstore.storage.seals import BrokenSealError
from invstore.storage.segments import Segment
from invstore.storage.statements import batches, by_id, integers, records, stamp

# Configurations: a query for their ids, or the ids.
Members = sql.Select[Any] | list[int]


class Spans(NamedTuple):
    """Extents or failures, by configuration and seed, with their places on the seed axis."""

    configuration: Ints
    first: Ints
    last: Ints  # Exclusive.
    segment: Ints
    offset: Ints  # A seed's row in the segment, less the seed.
    run: Ints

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
    layout: Layout
    configurations: Ints  # At each point of the grid.
    not_applicable: Ints  # The distinct configurations that have no meaning.
    extents: Spans
    failures: Spans
    excluded: Spans  # Cells that the model itself has called not applicable.
    quotas: Ints | None  # If they differ, how many of the seeds each of the `distinct` has.
    segments: dict[int, Segment]
    provenance: list[dict[str, Any]]  # Of the runs that computed the cells.
    stamp: int

    @cached_property
    def distinct(self) -> Ints:
        return np.unique(self.configurations)

    def seeds_of(self, configurations: Ints) -> Ints:
        """How many of the seeds are declared for each."""
        if self.quotas is None:
            return np.full(configurations.shape, self.layout.seeds.size)
        return self.quotas[self.distinct.searchsorted(configurations)]

    @property
    def counts(self) -> Counts:
        done, failed = self.extents.cells, self.failures.cells
        cells = int(self.seeds_of(self.distinct).sum())
        unmet = int(self.seeds_of(self.not_applicable).sum()) + self.excluded.cells
        return Counts(cells, done, cells - done - failed - unmet, failed, unmet)

    @property
    def variables(self) -> dict[str, str]:
        """Those that were declared or stored, with their long names."""
        stored = {name: name for segment in self.segments.values() for name in segment.variables}
        return self.layout.variables | stored | self.layout.variables

    def missing(self) -> Iterator[tuple[int, list[Span]]]:
        """Each configuration with cells to compute, and their places on the seed axis."""
        if not (self.counts.pending or self.counts.failed):
            return
        both = np.hstack([self.extents[:3], self.excluded[:3]])
        owner, first, last = both[:, np.lexsort(both[1::-1])]
        wanted = np.setdiff1d(self.distinct, self.not_applicable, assume_unique=True)
        begin, end = owner.searchsorted(wanted), owner.searchsorted(wanted, "right")
        so_far, seeds = np.r_[0, (last - first).cumsum()], self.seeds_of(wanted)
        for i in np.flatnonzero(so_far[end] - so_far[begin] < seeds):
            own = slice(begin[i], end[i])
            taken = zip(first[own].tolist(), last[own].tolist(), strict=True)
            yield int(wanted[i]), gaps((0, int(seeds[i])), taken)

    def within(self, quotas: Ints) -> Snapshot:
        """With only so many seeds for each of the distinct configurations."""

        def cut(spans: Spans) -> Spans:
            last = np.minimum(spans.last, quotas[self.distinct.searchsorted(spans.configuration)])
            return Spans(*(column[spans.first < last] for column in spans._replace(last=last)))

        spans: Any = {
            name: cut(getattr(self, name)) for name in ("extents", "failures", "excluded")
        }
        return replace(self, quotas=quotas, **spans)


def named(catalog: Catalog, name: str, number: int | None) -> tuple[Revision, Snapshot]:
    """That revision of an experiment, by default the newest, as it stands now."""
    with catalog.read() as connection:
        found = revisions.find(connection, name, number)
        return found, take(connection, found)


def take(connection: Connection, revision: Revision, seeds: Seeds | None = None) -> Snapshot:
    """Over the revision's seeds, or else over these, whatever its quotas."""
    layout, points = revisions.layout(connection, revision), tables.points
    members = sql.select(points.c.configuration_id).filter_by(revision_id=revision.id)
    unmet = sql.select(tables.configurations.c.id).where(
        tables.configurations.c.unmet.is_not(None), tables.configurations.c.id.in_(members)
    )
    rows = records(connection, points, points.c.revision_id == revision.id)
    if rows.size != math.prod(layout.shape):
        raise BrokenSealError(points.name)
    placed = rows["configuration_id"][rows["position"].argsort()].reshape(layout.shape)
    own = records(connection, tables.quotas, tables.quotas.c.revision_id == revision.id)
    has_quotas = own.size and not seeds
    layout = replace(
        layout, seeds=Seeds(int(own["seeds"].max())) if has_quotas else seeds or layout.seeds
    )
    state = assemble(connection, layout, placed, integers(connection, unmet)[0], members)
    return state.within(own["seeds"][own["configuration_id"].argsort()]) if has_quotas else state


def foresee(connection: Connection, grid: Grid) -> tuple[Snapshot, dict[int, Configuration]]:
    """The snapshot that the grid would have if it were declared, and its configurations."""
    points = configurations.preview(connection, grid)
    placed = np.array([own.id for own, _ in points]).reshape(grid.layout.shape)
    unmet = np.unique(np.array([own.id for own, reason in points if reason], np.int64))
    members = {own.id: own for own, _ in points}
    return assemble(connection, grid.layout, placed, unmet, list(members)), members


def assemble(
    connection: Connection, layout: Layout, placed: Ints, unmet: Ints, members: Members
) -> Snapshot:
    """The snapshot of the configurations that stand at the layout's points."""
    stored, owners = extents(connection, members, layout.seeds)
    runs = by_id(connection, tables.runs, np.unique(stored.run).tolist()).values()
    return Snapshot(
        layout=layout,
        configurations=placed,
        not_applicable=unmet,
        extents=stored,
        failures=_failures(connection, members, layout.seeds, is_unmet=False),
        excluded=_failures(connection, members, layout.seeds, is_unmet=True),
        quotas=None,
        segments=owners,
        provenance=[
            {"run": run.id, "started": f"{run.started.isoformat()}Z", "host": run.host}
            | run.versions
            for run in sorted(runs, key=lambda run: run.id)
        ],
        stamp=stamp(connection),
    )


def extents(
    connection: Connection, members: Members, seeds: Seeds
) -> tuple[Spans, dict[int, Segment]]:
    """Where the configurations' results for these seeds are, and the segments that hold them."""
    column = tables.extents.c.configuration_id
    rows = np.concatenate([records(connection, column.table, c) for c in _among(column, members)])
    keys = "configuration_id", "start", "stop", "segment_id"
    stored = _spans(
        seeds, *(rows[key] for key in keys), rows["row"] - rows["start"], rows["run_id"]
    )
    return stored, segments.with_ids(connection, np.unique(stored.segment).tolist())


def _failures(connection: Connection, members: Members, seeds: Seeds, is_unmet: bool) -> Spans:
    query = sql.select(*tables.failures.c["configuration_id", "start", "stop", "run_id"])
    query = query.filter_by(is_unmet=is_unmet)
    conditions = _among(tables.failures.c.configuration_id, members)
    owner, start, stop, run = np.hstack([integers(connection, query.where(c)) for c in conditions])
    return _spans(seeds, owner, start, stop, 0 * run, 0 * run, run)


def _among(column: sql.Column[int], members: Members) -> list[Any]:
    groups: list[Any] = (batches(members) or [[]]) if isinstance(members, list) else [members]
    return [column.in_(group) for group in groups]


def _spans(seeds: Seeds, *columns: Ints) -> Spans:
    """From the fields of `Spans`, with seeds for their places and in any order."""
    owner, start, stop, *rest = columns
    first, last = seeds.place(start), seeds.place(stop)
    order = np.lexsort((start, owner))
    order = order[(first < last)[order]]
    return Spans(*(column[order] for column in (owner, first, last, *rest)))

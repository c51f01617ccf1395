"""Copies the runs, the cells and the failures that this store lacks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.storage import commits, segments, stretches, tables, verification
from invstore.storage.files import Files
from invstore.storage.merging import holdings
from invstore.storage.merging.holdings import Holdings, Key, Stretches
from invstore.storage.merging.report import Merged
from invstore.storage.merging.sides import Move
from invstore.storage.ownership import Claim
from invstore.storage.segments import Segment
from invstore.storage.staging import staged
from invstore.storage.statements import columns_in, insert, select, update
from invstore.storage.stretches import Row, without

type Places = Mapping[tuple[str, int], tuple[str, int]]  # Each revision's name and number here.


def copy(
    claim: Claim,
    theirs: Holdings,
    ours: Holdings,
    moves: list[Move],
    places: Places,
    merged: Merged,
) -> bool:
    """Returns False if some of the cells were computed or removed here meanwhile."""
    with claim.write() as connection:
        runs, count = _copy_runs(connection, theirs, places)
        ids = {place: own for own, place in holdings.keys(connection).items()}
    merged.runs += count
    routes: dict[tuple[int, int], dict[Key, int]] = defaultdict(dict)
    for version, old, new, _ in moves:
        for identity, n in version.counts:
            key = holdings.side_of(identity)[0], n
            if (new, key) not in ids:
                return False
            routes[old, new][key] = ids[new, key]
    for (old, new), owners in routes.items():
        route, side, here = _Route(owners, runs), theirs.sides[old], ours.sides[new].extents
        lacking = without(route.among(side.extents), route.among(here))
        by_segment = defaultdict(list)
        for extent in lacking:
            by_segment[extent["segment_id"]].append(extent)
            here.setdefault(extent["configuration_id"], []).append(extent)
        for own, extents in sorted(by_segment.items()):
            keys = {extent["configuration_id"] for extent in extents}
            warned = route.translated(row for key in keys for row in side.warnings.get(key, []))
            write = partial(_copy_files, theirs.files, theirs.segments[own], extents, claim.files)
            with staged(claim, write, partial(_adopt, route.translated(extents), warned)) as count:
                merged.cells += count
            if count < stretches.cells(extents):
                return False
        with claim.write() as connection:
            count = _copy_failures(connection, route.translated(route.among(side.failures)))
        merged.failures += count
    return True


@dataclass(frozen=True)
class _Route:
    """The ids here of some configurations of one side, and of the other store's runs."""

    owners: dict[Key, int]
    runs: dict[int, int]

    def among(self, rows: Stretches) -> list[Row]:
        return [row for key in self.owners for row in rows.get(key, [])]

    def translated(self, rows: Iterable[Row]) -> list[Row]:
        owners, runs = self.owners, self.runs
        return [
            row
            | {"configuration_id": owners[row["configuration_id"]], "run_id": runs[row["run_id"]]}
            for row in rows
        ]


def _copy_runs(
    connection: Connection, theirs: Holdings, places: Places
) -> tuple[dict[int, int], int]:
    """The id of each here, and the count of new ones. One that has gone on since is renewed."""
    table, ids = tables.runs, {}
    known = {row.token: row for row in select(connection, table)}
    for own, run in theirs.runs.items():
        progress = {key: getattr(run, key) for key in ("finished", "computed", "seconds", "usage")}
        if not (old := known.get(run.token)):
            name, number = places.get((run.name, run.revision), (run.name, run.revision))
            values = run._asdict() | {"name": name, "revision": number, "slow": None}
            del values["id"]
            ids[own] = insert(connection, table, **values)
            continue
        ids[own] = old.id
        if (bool(run.finished), run.computed) > (bool(old.finished), old.computed):
            update(connection, table, table.c.id == old.id, **progress)
    return ids, sum(run.token not in known for run in theirs.runs.values())


def _copy_files(
    source: Files, segment: Segment, extents: list[Row], target: Files, name: str
) -> Segment:
    """It is the copy that is checked, and the original only to tell which of them is damaged."""
    old, new, copied = (
        segments.folder(segment.name),
        segments.folder(name),
        segment._replace(name=name),
    )
    with source.translated(old):
        listed = source.sizes(old)
    with target.translated(new):
        for file in listed:
            target.write(f"{new}/{file}", source.required(f"{old}/{file}"))
    rows = list(map(verification.rows_of, extents))
    if damage := verification.damage_in(segments.Reader(target, copied), copied, rows):
        raise verification.damage_in(segments.Reader(source, segment), segment, rows) or damage
    with target.translated(new):
        target.sync(new)
    return copied


def _adopt(
    extents: list[Row], warned: list[Row], connection: Connection, own: int, segment: Segment
) -> int:
    """Returns the count of new cells."""
    new = _unclaimed(connection, extents)
    commits.adopt(connection, own, segment, new, warned)
    return stretches.cells(new)


def _copy_failures(connection: Connection, failures: list[Row]) -> int:
    """Returns the count of new ones, in cells. Not applicable says more than failed."""
    table, open_ = tables.failures, _unclaimed(connection, failures)
    older = commits.beside(connection, table, open_)
    settled = without([r for r in open_ if r["is_unmet"]], [r for r in older if r["is_unmet"]])
    new = settled + without([row for row in open_ if not row["is_unmet"]], older)
    stretches.replace(connection, table, older, without(older, new) + new)
    return stretches.cells(new)


def _unclaimed(connection: Connection, rows: list[Row]) -> list[Row]:
    """Less the seeds that have a result, and the configurations that `gc` has deleted."""
    column = tables.configurations.c.id
    kept = {
        own for (own,) in columns_in(connection, sql.select(column), column, commits.owners(rows))
    }
    left = [row for row in rows if row["configuration_id"] in kept]
    return without(left, commits.beside(connection, tables.extents, left))

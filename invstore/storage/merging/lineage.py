"""Which experiment the incoming revisions join, and which revision is its newest afterwards."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from invstore.declaration import names
from invstore.declaration.records import Grid
from invstore.seeds import Seeds
from invstore.storage import publishing, revisions, tables
from invstore.storage.statements import records, select, select_in


@dataclass(frozen=True, eq=False)
class Version:
    """A revision with all that belongs to it, and so free of its store."""

    name: str
    row: Any
    fingerprint: str
    grid: Grid
    quotas: list[int]  # At each point, or none.

    @cached_property
    def essence(self) -> str:
        return revisions.essence(self.row.declaration, self.grid)

    @cached_property
    def counts(self) -> dict[tuple[str, int], int]:
        """How many seeds each of its configurations has."""
        keys = list(itertools.product((s.identity for s in self.grid.settings), self.grid.sizes))
        return dict(
            zip(keys, self.quotas or [self.grid.layout.seeds.size] * len(keys), strict=True)
        )

    def covers(self, other: Version) -> bool:
        """Whether it has each cell of the other."""
        mine, theirs = (
            Seeds(max(v.quotas)) if v.quotas else v.grid.layout.seeds for v in (self, other)
        )
        if isinstance(mine.declared, int):
            return all(
                theirs.labels[n - 1] < self.counts.get(k, 0) for k, n in other.counts.items()
            )
        has_seeds = theirs.size <= mine.size and np.isin(theirs[:], mine[:]).all()
        return bool(has_seeds) and self.counts.keys() >= other.counts.keys()


class Placed(NamedTuple):
    name: str
    numbers: list[int]  # Of each incoming revision.
    added: int


def read(connection: Connection, name: str) -> list[Version]:
    rows = select(connection, tables.revisions, revisions.named(name), revisions.IS_KEPT)
    return [
        Version(
            name,
            row,
            row.fingerprint,
            revisions.grid_of(connection, own),
            _quotas(connection, row.id),
        )
        for row, own in sorted(
            zip(rows, revisions.all_of(connection, name), strict=True), key=lambda p: p[0].number
        )
    ]


def place(connection: Connection, theirs: list[Version]) -> Placed:
    candidates, new = _candidates(connection, theirs), None
    while new is None:
        ours = read(connection, name := next(candidates))
        new = _continuation(ours, theirs)
    homes = [(version.essence, version.row.number, version.row.id) for version in ours]
    for version in new:
        added = _append(connection, name, version)
        homes.append((version.essence, added.revision, added.id))
    publishing.retire(connection, name)
    for essence, _, own in homes:
        _raise_quotas(connection, own, [v for v in (*ours, *theirs) if v.essence == essence])
    exact = {(essence, number): number for essence, number, _ in homes}
    first = {essence: number for essence, number, _ in reversed(homes)}
    numbers = [exact.get((v.essence, v.row.number), first[v.essence]) for v in theirs]
    return Placed(name, numbers, len({v.row.number for v in new if v in theirs}))


def _continuation(ours: list[Version], theirs: list[Version]) -> list[Version] | None:
    """The revisions to append, or None if the two experiments have gone separate ways."""
    had, coming = ([version.essence for version in own] for own in (ours, theirs))
    if coming[: len(had)] == had:
        return theirs[len(had) :]
    if not (new := [version for version in theirs if version.essence not in had]):
        return []
    if coming[-1] in had:
        newest = ours[-1]
    elif had[-1] in coming or theirs[-1].covers(ours[-1]):
        newest = theirs[-1]
    elif ours[-1].covers(theirs[-1]):
        newest = ours[-1]
    else:
        return None
    # Numbers never change, so the newest is repeated if others have come after it.
    return new if new[-1] is newest else [*new, newest]


def _candidates(connection: Connection, theirs: list[Version]) -> Iterator[str]:
    """Its own name, then those under which it may have come in before, then a free one."""
    yield (name := theirs[0].name)
    texts = {revisions.nameless(version.row.declaration) for version in theirs}
    essences = {version.essence for version in theirs}
    rows = select(connection, tables.revisions, revisions.IS_KEPT)
    similar = {r.declaration["name"] for r in rows if revisions.nameless(r.declaration) in texts}
    held = {own: {v.essence for v in read(connection, own)} for own in sorted(similar - {name})}
    shared = {own: len(essences & found) for own, found in held.items() if essences & found}
    yield from sorted(shared, key=lambda own: -shared[own])
    for suffix in (f"-{number}" for number in itertools.count(2)):
        other = name[: names.LONGEST - len(suffix)] + suffix
        if not revisions.last_number(connection, other):
            yield other


def _append(connection: Connection, name: str, version: Version) -> revisions.Revision:
    """It has no origin, since its file is not here. Known settings keep this store's facts."""
    row, grid = version.row, version.grid
    identities = [record.identity for record in grid.settings]
    facts = {
        own.identity: {key: getattr(own, key) for key in ("parameters", "variables", "predictions")}
        for own in select_in(connection, tables.settings.c.identity, identities)
    }
    return revisions.append(
        connection,
        row.declaration | {"name": name},
        grid._replace(settings=[s._replace(**facts.get(s.identity, {})) for s in grid.settings]),
        number=max(row.number, revisions.last_number(connection, name) + 1),
        fingerprint=version.fingerprint if name == version.name else revisions.UNKNOWN,
        declared=row.declared,
    )


def _quotas(connection: Connection, revision: int) -> list[int]:
    rows = records(connection, tables.quotas, tables.quotas.c.revision_id == revision)
    seeds = dict(rows[["configuration_id", "seeds"]].tolist())
    return [seeds[own] for own in revisions.placed(connection, revision)] if seeds else []


def _raise_quotas(connection: Connection, revision: int, versions: list[Version]) -> None:
    """To the largest that any of these equal revisions has."""
    if given := [version.quotas for version in versions if version.quotas]:
        largest = zip(
            revisions.placed(connection, revision), np.max(given, 0).tolist(), strict=True
        )
        revisions.set_quotas(connection, revision, dict(largest))

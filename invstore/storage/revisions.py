"""Experiments and their revisions as catalog rows."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Coordinate, Grid, Layout, SettingRecord
from invstore.declaration.values import digest
from invstore.errors import InputError, NotFoundError, suggestion
from invstore.seeds import Seeds
from invstore.storage import configurations, tables
from invstore.storage.seals import BrokenSealError
from invstore.storage.statements import (
    by_id,
    columns_in,
    indexed,
    insert,
    insert_all,
    now,
    records,
    select,
    update,
    whole,
)
from invstore.storage.tables import (
    attachments,
    coordinates,
    experiments,
    labels,
    mentions,
    points,
    revisions,
)

IS_KEPT = revisions.c.removed.is_(None)
# A fingerprint covers the name, and only the engine can compute it. So a revision that gets another
# name has none, until a declaration with the same essence gives it one.
UNKNOWN = ""


class Revision(NamedTuple):
    """One version of a declared experiment."""

    name: str
    revision: int
    id: int
    fingerprint: str
    declaration: dict[str, Any]  # With its long arrays by their hashes.
    origin: str | None  # The file that declared it, seen from the store's folder.

    def __repr__(self) -> str:
        return f"Revision(name={self.name!r}, revision={self.revision})"


def names(connection: Connection, removed: bool = False) -> list[str]:
    """The experiments, or else those that have removed revisions."""
    owners = sql.select(revisions.c.experiment_id).where(~IS_KEPT if removed else IS_KEPT)
    return sorted(row.name for row in select(connection, experiments, experiments.c.id.in_(owners)))


def named(name: str) -> Any:
    """The condition that a revision is one of this experiment."""
    if not isinstance(name, str):
        raise InputError(f"give the name of an experiment, not {name!r:.60}.")
    return revisions.c.experiment_id.in_(sql.select(experiments.c.id).filter_by(name=name))


def all_of(connection: Connection, name: str) -> list[Revision]:
    return [_revision(name, row) for row in select(connection, revisions, named(name), IS_KEPT)]


def lookup(connection: Connection, name: str, number: int | None = None) -> Revision | None:
    """That revision of the experiment, by default the newest, if there is one."""
    chosen = [] if number is None else [revisions.c.number == int(number)]
    row = _last(connection, name, IS_KEPT, *chosen)
    return _revision(name, row) if row else None


def find(connection: Connection, name: str, number: int | None = None) -> Revision:
    """As `lookup`, but what is missing is an error."""
    if found := lookup(connection, name, number):
        return found
    if newest := lookup(connection, name):
        raise NotFoundError(f"{name} has no revision {number}. Its newest is {newest.revision}.")
    raise NotFoundError(
        removal_notice(connection, name)
        or f"the store has no experiment {name}. {suggestion(name, names(connection))}"
    )


def removal_notice(connection: Connection, name: str) -> str | None:
    is_removed = name in names(connection, removed=True)
    return f"{name} was removed. The command restore brings it back." if is_removed else None


def number_for(
    connection: Connection, text: dict[str, Any], fingerprint: str, grid: Grid | None
) -> int:
    """The number that a declaration has or would get. A removed revision keeps its own."""
    if not (last := _last(connection, text["name"])):
        return 1
    if last.fingerprint == UNKNOWN and grid:
        stored = grid_of(connection, _revision(text["name"], last))
        return int(last.number + (essence(last.declaration, stored) != essence(text, grid)))
    return int(last.number + (last.fingerprint != fingerprint))


def last_number(connection: Connection, name: str) -> int:
    """Of the experiment's revisions, the removed ones too."""
    return int(last.number) if (last := _last(connection, name)) else 0


def essence(text: dict[str, Any], grid: Grid) -> str:
    """What makes two revisions the same, under any name and in any store."""
    identities = [record.identity for record in grid.settings]
    return digest([nameless(text), identities, grid.sizes, sorted(grid.attachments)])


def nameless(text: dict[str, Any]) -> str:
    return digest(text | {"name": None})


def add(
    connection: Connection, text: dict[str, Any], fingerprint: str, grid: Grid, origin: str | None
) -> Revision:
    """Stores a declaration as the experiment's newest revision, unless it is that already."""
    name, number = text["name"], number_for(connection, text, fingerprint, grid)
    same = named(name), revisions.c.number == number
    if update(connection, revisions, *same, removed=None, fingerprint=fingerprint):
        return find(connection, name)
    facts = {"number": number, "fingerprint": fingerprint, "declared": now(), "origin": origin}
    return append(connection, text, grid, **facts)


def append(connection: Connection, text: dict[str, Any], grid: Grid, **facts: Any) -> Revision:
    """Stores a new revision, with these further columns."""
    name, layout = text["name"], grid.layout
    experiment = connection.scalar(sql.select(experiments.c.id).filter_by(name=name))
    revision = insert(
        connection,
        revisions,
        experiment_id=experiment or insert(connection, experiments, name=name),
        declaration=text,
        dimensions=layout.dimensions,
        seeds=layout.seeds.declared,
        variables=layout.variables,
        **facts,
    )
    rows = [
        {
            "revision_id": revision,
            "position": i,
            "name": key,
            "dimensions": along,
            "entries": _encoded(values),
        }
        for i, (key, (along, values)) in enumerate(layout.coordinates.items())
    ]
    insert_all(connection, coordinates, rows)
    _add_labels(connection, revision, layout)
    _attach(connection, revision, grid.attachments)
    configurations.place(connection, revision, grid)
    return find(connection, name)


def layout(connection: Connection, revision: Revision) -> Layout:
    own = by_id(connection, revisions, [revision.id])[revision.id]
    rows = select(connection, coordinates, coordinates.c.revision_id == revision.id)
    found = {row.name: Coordinate(tuple(row.dimensions), _decoded(row.entries)) for row in rows}
    if not found.keys() >= set(own.dimensions):
        raise BrokenSealError(coordinates.name)
    return Layout(
        dimensions=tuple(own.dimensions),
        coordinates=found,
        seeds=Seeds(own.seeds),
        variables=own.variables,
    )


def grid_of(connection: Connection, revision: Revision) -> Grid:
    """The grid that `append` stored, with the settings' arrays by their hashes."""
    own, ids = layout(connection, revision), placed(connection, revision.id)
    if len(ids) != math.prod(own.shape):
        raise BrokenSealError(points.name)
    rows = by_id(connection, tables.configurations, sorted(set(ids)))
    sizes = list(dict.fromkeys(rows[key].n for key in ids))
    unmet: dict[int, dict[int, str]] = {row.setting_id: {} for row in rows.values()}
    for row in rows.values():
        if row.unmet:
            unmet[row.setting_id][row.n] = row.unmet
    found = {
        key: SettingRecord(
            *(row.identity, row.family, row.plain, row.plain, row.parameters, row.noise_key),
            variables=row.variables,
            predictions=row.predictions,
            unmet_sizes=unmet[key],
        )
        for key, row in by_id(connection, tables.settings, list(unmet)).items()
    }
    settings = [found[rows[key].setting_id] for key in ids[:: len(sizes)]]
    return Grid(own, settings, sizes, attached(connection, revision))


def placed(connection: Connection, revision: int) -> list[int]:
    """The configuration at each point."""
    rows = records(connection, points, points.c.revision_id == revision)
    return list(rows["configuration_id"][rows["position"].argsort()].tolist())


def set_quotas(connection: Connection, revision: int, seeds: Mapping[int, int]) -> None:
    """How many seeds each of its configurations is to have."""
    connection.execute(tables.quotas.delete().filter_by(revision_id=revision))
    rows = [{"revision_id": revision, "configuration_id": c, "seeds": n} for c, n in seeds.items()]
    insert_all(connection, tables.quotas, rows)


def attached(connection: Connection, revision: Revision) -> dict[str, bytes]:
    """The arrays and the code that the revision mentions, by their hashes."""
    links = select(connection, mentions, mentions.c.revision_id == revision.id)
    rows = by_id(connection, attachments, [link.attachment_id for link in links])
    return {row.digest: row.content for row in rows.values()}


def attachment(connection: Connection, key: str) -> bytes | None:
    rows = select(connection, attachments, attachments.c.digest == key)
    return rows[0].content if rows else None


def _last(connection: Connection, name: str, *conditions: Any) -> Any:
    query = revisions.select().where(named(name), *conditions)
    return next(iter(whole(connection, query.order_by(revisions.c.number.desc()).limit(1))), None)


def _revision(name: str, row: Any) -> Revision:
    return Revision(name, row.number, row.id, row.fingerprint, row.declaration, row.origin)


def _encoded(values: list[Any]) -> dict[str, list[Any]]:
    """Each distinct value once: a long text may stand at thousands of points."""
    codes = {key: code for code, key in enumerate(dict.fromkeys(values))}
    return {"levels": list(codes), "codes": [codes[value] for value in values]}


def _decoded(entries: dict[str, list[Any]]) -> list[Any]:
    return list(map(entries["levels"].__getitem__, entries["codes"]))


def _add_labels(connection: Connection, revision: int, layout: Layout) -> None:
    rows = []
    for key, (along, values) in layout.coordinates.items():
        if f"{key}_kind" in layout.coordinates:
            stride = math.prod(layout.shape[layout.dimensions.index(key) + 1 :]) if along else 1
            axis = {"revision_id": revision, "stride": stride, "length": len(values)}
            rows += [axis | {"text": indexed(v), "place": place} for place, v in enumerate(values)]
    insert_all(connection, labels, rows)


def _attach(connection: Connection, revision: int, contents: Mapping[str, bytes]) -> None:
    query = sql.select(*attachments.c["digest", "id"])
    ids = dict(columns_in(connection, query, attachments.c.digest, list(contents)))
    for key in contents.keys() - ids.keys():
        ids[key] = insert(connection, attachments, digest=key, content=contents[key])
    links = [{"revision_id": revision, "attachment_id": own} for own in ids.values()]
    insert_all(connection, mentions, links)

"""Experiments and their revisions as catalog rows."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Coordinate, Grid, Layout, SettingRecord
from invstore.errors import InputError, NotFoundError, suggestion
from invstore.seeds import Seeds
from invstore.storage.catalog import insert, insert_all, now, select_in
from invstore.storage.tables import (
    attachments,
    configurations,
    coordinates,
    experiments,
    labels,
    mentions,
    parameters,
    points,
    revisions,
    settings,
)

_SETTINGS_AT_ONCE = 5000


class Revision(NamedTuple):
    """One version of a declared experiment."""

    name: str
    revision: int
    id: int
    experiment_id: int
    fingerprint: str
    declaration: dict[str, Any]  # With its long arrays by their hashes.

    def __repr__(self) -> str:
        return f"Revision(name={self.name!r}, revision={self.revision})"


def names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(sql.select(experiments.c.name)))


def lookup(connection: Connection, name: str, number: int | None = None) -> Revision | None:
    """That revision of the experiment, by default the newest, if there is one."""
    if not isinstance(name, str):
        raise InputError(f"give the name of an experiment, not {name!r:.60}.")
    columns = revisions.c["number", "id", "experiment_id", "fingerprint", "declaration"]
    query = sql.select(*columns).join(experiments).where(experiments.c.name == name)
    if number is not None:
        query = query.where(revisions.c.number == int(number))
    row = connection.execute(query.order_by(revisions.c.number.desc()).limit(1)).first()
    return Revision(name, *row) if row else None


def find(connection: Connection, name: str, number: int | None = None) -> Revision:
    """As `lookup`, but what is missing is an error."""
    if found := lookup(connection, name, number):
        return found
    if newest := lookup(connection, name):
        raise NotFoundError(f"{name} has no revision {number}. Its newest is {newest.revision}.")
    raise NotFoundError(
        f"the store has no experiment {name}. {suggestion(name, names(connection))}"
    )


def add(connection: Connection, text: dict[str, Any], fingerprint: str, grid: Grid) -> Revision:
    """Stores a declaration as the experiment's newest revision, unless it is that already."""
    name, layout = text["name"], grid.layout
    newest = lookup(connection, name)
    if newest and newest.fingerprint == fingerprint:
        return newest
    revision = insert(
        connection,
        revisions,
        experiment_id=newest.experiment_id
        if newest
        else insert(connection, experiments, name=name),
        number=newest.revision + 1 if newest else 1,
        fingerprint=fingerprint,
        declared=now(),
        declaration=text,
        dimensions=layout.dimensions,
        seeds=layout.seeds.declared,
        variables=layout.variables,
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
    sizes = layout.coordinates["n"].values
    for first in range(0, len(grid.settings), _SETTINGS_AT_ONCE):
        records = grid.settings[first : first + _SETTINGS_AT_ONCE]
        own = list(zip(_add_settings(connection, records), records, strict=True))
        placed = enumerate(_add_configurations(connection, own, sizes), first * len(sizes))
        rows = [{"revision_id": revision, "position": i, "configuration_id": c} for i, c in placed]
        insert_all(connection, points, rows)
    return find(connection, name)


def layout(connection: Connection, revision: Revision) -> Layout:
    query = sql.select(*revisions.c["dimensions", "seeds", "variables"])
    dimensions, seeds, variables = connection.execute(query.filter_by(id=revision.id)).one()
    rows = connection.execute(
        sql.select(coordinates).filter_by(revision_id=revision.id).order_by(coordinates.c.position)
    )
    return Layout(
        dimensions=tuple(dimensions),
        coordinates={
            row.name: Coordinate(tuple(row.dimensions), _decoded(row.entries)) for row in rows
        },
        seeds=Seeds(seeds),
        variables=variables,
    )


def attached(connection: Connection, revision: Revision) -> dict[str, bytes]:
    """The arrays and the code that the revision mentions, by their hashes."""
    query = sql.select(*attachments.c["digest", "content"]).join(mentions)
    rows = connection.execute(query.where(mentions.c.revision_id == revision.id))
    return {row.digest: row.content for row in rows}


def attachment(connection: Connection, digest: str) -> bytes | None:
    content: bytes | None = connection.scalar(
        sql.select(attachments.c.content).filter_by(digest=digest)
    )
    return content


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
            rows += [axis | {"text": text, "place": place} for place, text in enumerate(values)]
    insert_all(connection, labels, rows)


def _attach(connection: Connection, revision: int, contents: Mapping[str, bytes]) -> None:
    query = sql.select(*attachments.c["digest", "id"])
    ids = dict(select_in(connection, query, attachments.c.digest, list(contents)))
    for digest in contents.keys() - ids.keys():
        ids[digest] = insert(connection, attachments, digest=digest, content=contents[digest])
    links = [{"revision_id": revision, "attachment_id": own} for own in ids.values()]
    insert_all(connection, mentions, links)


def _add_settings(connection: Connection, records: list[SettingRecord]) -> list[int]:
    """The id of each setting, after storing those that are new and renewing the others' facts."""

    def stored() -> dict[str, int]:
        query, keys = sql.select(*settings.c["identity", "id"]), [r.identity for r in records]
        return dict(select_in(connection, query, settings.c.identity, keys))

    def facts(record: SettingRecord) -> dict[str, Any]:
        """What a later release may know better, though the setting's results stay the same."""
        names = ("parameters", "variables", "predictions")
        return {name: getattr(record, name) for name in names}

    old, distinct = stored(), {record.identity: record for record in records}.values()
    if renewed := [facts(r) | {"key": old[r.identity]} for r in distinct if r.identity in old]:
        connection.execute(settings.update().where(settings.c.id == sql.bindparam("key")), renewed)
        stale = parameters.delete().where(parameters.c.setting_id == sql.bindparam("key"))
        connection.execute(stale, [{"key": row["key"]} for row in renewed])
    new = [
        facts(r)
        | {"identity": r.identity, "family": r.family, "noise_key": r.noise_key, "plain": r.packed}
        for r in distinct
        if r.identity not in old
    ]
    insert_all(connection, settings, new)
    ids = stored()
    rows = [
        {"setting_id": ids[record.identity], "name": name}
        | (
            {"number": None, "text": v}
            if isinstance(v, str)
            else {"number": float(v), "text": None}
        )
        for record in distinct
        for name, v in record.parameters.items()
    ]
    insert_all(connection, parameters, rows)
    return [ids[record.identity] for record in records]


def _add_configurations(
    connection: Connection, records: list[tuple[int, SettingRecord]], sizes: list[int]
) -> list[int]:
    """The id of each setting at each size, after storing those that are new."""

    def stored() -> dict[tuple[int, int], tuple[int, str | None]]:
        rows = select_in(
            connection,
            sql.select(*configurations.c["id", "setting_id", "n", "unmet"]),
            configurations.c.setting_id,
            [setting for setting, _ in records],
        )
        return {(setting, n): (own, unmet) for own, setting, n, unmet in rows}

    wanted = {(s, n): r.unmet or r.unmet_sizes.get(n) for s, r in records for n in sizes}
    old = stored()
    changed = [pair for pair in wanted.keys() & old.keys() if wanted[pair] != old[pair][1]]
    if renewed := [{"key": old[pair][0], "unmet": wanted[pair]} for pair in changed]:
        own = configurations.c.id == sql.bindparam("key")
        connection.execute(configurations.update().where(own), renewed)
    new = [{"setting_id": s, "n": n, "unmet": wanted[s, n]} for s, n in wanted if (s, n) not in old]
    insert_all(connection, configurations, new)
    known = stored()
    return [known[setting, n][0] for setting, _ in records for n in sizes]

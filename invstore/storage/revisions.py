"""Experiments and their revisions as catalog rows."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Coordinate, Grid, Layout
from invstore.errors import InputError, NotFoundError, suggestion
from invstore.seeds import Seeds
from invstore.storage import configurations
from invstore.storage.statements import insert, insert_all, now, select_in
from invstore.storage.tables import (
    attachments,
    coordinates,
    experiments,
    labels,
    mentions,
    revisions,
)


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
    experiment = newest.experiment_id if newest else insert(connection, experiments, name=name)
    revision = insert(
        connection,
        revisions,
        experiment_id=experiment,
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
    configurations.place(connection, revision, grid)
    return find(connection, name)


def remove(connection: Connection, name: str) -> None:
    """Its cells stay for a grace period, in which declaring it again brings them back."""
    experiment = find(connection, name).experiment_id
    own = sql.select(revisions.c.id).filter_by(experiment_id=experiment)
    configurations.release(connection, own)
    for table in coordinates, labels, mentions:
        connection.execute(table.delete().where(table.c.revision_id.in_(own)))
    connection.execute(revisions.delete().filter_by(experiment_id=experiment))
    connection.execute(experiments.delete().filter_by(id=experiment))
    mentioned = sql.select(mentions.c.attachment_id)
    connection.execute(attachments.delete().where(attachments.c.id.not_in(mentioned)))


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

"""Settings and their configurations as catalog rows, which all experiments share."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Grid, SettingRecord
from invstore.storage.outcomes import Configuration
from invstore.storage.statements import insert_all, now, select_in
from invstore.storage.tables import configurations, extents, failures, parameters, points, settings

_SETTINGS_AT_ONCE = 5000


def by_id(connection: Connection, ids: Sequence[int]) -> dict[int, Configuration]:
    """What the engine needs to compute these configurations."""
    query = sql.select(*configurations.c["id", "setting_id", "n"])
    rows = select_in(connection, query, configurations.c.id, ids)
    wanted = sorted({row.setting_id for row in rows})
    query = sql.select(*settings.c["id", "plain", "noise_key"])
    shared = {row.id: row for row in select_in(connection, query, settings.c.id, wanted)}
    return {
        own: Configuration(own, shared[setting].plain, n, shared[setting].noise_key)
        for own, setting, n in rows
    }


def at(connection: Connection, revision: int, position: int) -> tuple[Configuration, str]:
    """The configuration at a point of a revision, and the identity that its setting was given."""
    query = sql.select(configurations.c.id, settings.c.identity).join(settings).join(points)
    point = points.c.revision_id == revision, points.c.position == position
    own, identity = connection.execute(query.where(*point)).one()
    return by_id(connection, [own])[own], identity


def place(connection: Connection, revision: int, grid: Grid) -> None:
    """Puts a configuration at each point of the revision, after storing those that are new."""
    sizes = grid.layout.coordinates["n"].values
    for first in range(0, len(grid.settings), _SETTINGS_AT_ONCE):
        records = grid.settings[first : first + _SETTINGS_AT_ONCE]
        own = list(zip(_add_settings(connection, records), records, strict=True))
        placed = enumerate(_add_configurations(connection, own, sizes), first * len(sizes))
        rows = [{"revision_id": revision, "position": i, "configuration_id": c} for i, c in placed]
        insert_all(connection, points, rows)


def release(connection: Connection, revisions: sql.Select[Any]) -> None:
    """Clears the points of these revisions, and starts the grace period of what stood there."""
    own = points.c.revision_id.in_(revisions)
    members = configurations.c.id.in_(sql.select(points.c.configuration_id).where(own))
    connection.execute(configurations.update().where(members).values(released=now()))
    connection.execute(points.delete().where(own))


def forget_released(connection: Connection, before: datetime) -> bool:
    """Forgets, with their cells, those that no experiment has had since then. Were there any?"""
    placed = sql.exists().where(points.c.configuration_id == configurations.c.id)
    conditions = configurations.c.released <= before, ~placed
    expired = sql.select(configurations.c.id).where(*conditions)
    for table in extents, failures:
        connection.execute(table.delete().where(table.c.configuration_id.in_(expired)))
    if not connection.execute(configurations.delete().where(*conditions)).rowcount:
        return False
    for column in parameters.c.setting_id, settings.c.id:
        needed = sql.exists().where(configurations.c.setting_id == column)
        connection.execute(column.table.delete().where(~needed))
    return True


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
        {"setting_id": ids[record.identity], "name": name, "number": None, "text": None}
        | ({"text": v} if isinstance(v, str) else {"number": float(v)})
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

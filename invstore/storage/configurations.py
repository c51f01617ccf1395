"""Settings and their configurations as catalog rows, which all experiments share."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import Grid, SettingRecord
from invstore.declaration.values import number
from invstore.storage import statements
from invstore.storage.outcomes import Configuration
from invstore.storage.seals import BrokenSealError
from invstore.storage.statements import (
    by_id,
    columns_in,
    indexed,
    insert_all,
    rewrite,
    select,
    select_in,
)
from invstore.storage.tables import (
    configurations,
    extents,
    failures,
    parameters,
    points,
    settings,
    warnings,
)

_SETTINGS_AT_ONCE = 5000
# What a later release may know better, though the setting's results stay the same.
_FACTS = ("parameters", "variables", "predictions")


def with_ids(connection: Connection, ids: Sequence[int]) -> dict[int, Configuration]:
    """What the engine needs to compute these configurations."""
    rows = by_id(connection, configurations, ids)
    shared = by_id(connection, settings, sorted({row.setting_id for row in rows.values()}))
    return {
        own: Configuration(own, shared[setting].plain, n, shared[setting].noise_key)
        for own, setting, n, *_ in rows.values()
    }


def at(connection: Connection, revision: int, position: int) -> tuple[Configuration, str]:
    """The configuration at a point of a revision, and the identity that its setting was given."""
    here = points.c.revision_id == revision, points.c.position == position
    if not (found := statements.records(connection, points, sql.and_(*here))).size:
        raise BrokenSealError(points.name)
    own = int(found["configuration_id"][0])
    query = sql.select(settings.c.identity).join(configurations).where(configurations.c.id == own)
    return with_ids(connection, [own])[own], connection.scalars(query).one()


def place(connection: Connection, revision: int, grid: Grid) -> None:
    """Puts a configuration at each point of the revision, after storing those that are new."""
    sizes = grid.sizes
    for first in range(0, len(grid.settings), _SETTINGS_AT_ONCE):
        records = grid.settings[first : first + _SETTINGS_AT_ONCE]
        own = list(zip(_add_settings(connection, records), records, strict=True))
        placed = enumerate(_add_configurations(connection, own, sizes), first * len(sizes))
        rows = [{"revision_id": revision, "position": i, "configuration_id": c} for i, c in placed]
        insert_all(connection, points, rows)


def preview(connection: Connection, grid: Grid) -> list[tuple[Configuration, str | None]]:
    """What `place` would put at each point, and why it is not applicable. New ids are negative."""
    known = _setting_ids(connection, grid.settings)
    stored, new, found = _ids(connection, known.values()), dict[object, int](), []
    for record in grid.settings:
        for n in grid.sizes:
            own = stored.get((known.get(record.identity, 0), n))
            own = own or new.setdefault((record.identity, n), -1 - len(new))
            found.append(
                (Configuration(own, record.packed, n, record.noise_key), _unmet(record, n))
            )
    return found


def forget_unplaced(connection: Connection, before: datetime) -> bool:
    """Forgets, with their cells, those that no revision has. Were there any?"""
    released = configurations.c.released
    placed = sql.exists().where(points.c.configuration_id == configurations.c.id)
    conditions = released.is_(None) | (released <= before), ~placed
    if not select(connection, configurations, *conditions):
        return False
    expired = sql.select(configurations.c.id).where(*conditions)
    for table in extents, failures, warnings:
        connection.execute(table.delete().where(table.c.configuration_id.in_(expired)))
    connection.execute(configurations.delete().where(*conditions))
    for column in parameters.c.setting_id, settings.c.id:
        needed = sql.exists().where(configurations.c.setting_id == column)
        connection.execute(column.table.delete().where(~needed))
    return True


def _add_settings(connection: Connection, records: list[SettingRecord]) -> list[int]:
    """The id of each setting, after storing those that are new and renewing the others' facts."""

    def facts(record: SettingRecord) -> dict[str, Any]:
        return {name: getattr(record, name) for name in _FACTS}

    distinct = {record.identity: record for record in records}
    old = {row.identity: row for row in select_in(connection, settings.c.identity, [*distinct])}
    if renewed := [row._asdict() | facts(distinct[key]) for key, row in old.items()]:
        rewrite(connection, settings, renewed, _FACTS)
        stale = parameters.delete().where(parameters.c.setting_id == sql.bindparam("key"))
        connection.execute(stale, [{"key": row["id"]} for row in renewed])
    new = [
        facts(r)
        | {"identity": r.identity, "family": r.family, "noise_key": r.noise_key, "plain": r.packed}
        for r in distinct.values()
        if r.identity not in old
    ]
    insert_all(connection, settings, new)
    ids = _setting_ids(connection, records)
    rows = [
        {"setting_id": ids[record.identity], "name": name, "number": None, "text": None}
        | ({"text": indexed(v)} if isinstance(v, str) else {"number": float(number(float(v)))})
        for record in distinct.values()
        for name, v in record.parameters.items()
    ]
    insert_all(connection, parameters, rows)
    return [ids[record.identity] for record in records]


def _add_configurations(
    connection: Connection, records: list[tuple[int, SettingRecord]], sizes: list[int]
) -> list[int]:
    """The id of each setting at each size, after storing those that are new."""
    wanted = {(s, n): _unmet(record, n) for s, record in records for n in sizes}
    owners = sorted({setting for setting, _ in records})
    old = {
        (r.setting_id, r.n): r for r in select_in(connection, configurations.c.setting_id, owners)
    }
    changed = [pair for pair in wanted.keys() & old.keys() if wanted[pair] != old[pair].unmet]
    renewed = [old[pair]._asdict() | {"unmet": wanted[pair]} for pair in changed]
    rewrite(connection, configurations, renewed, ["unmet"])
    new = [{"setting_id": s, "n": n, "unmet": wanted[s, n]} for s, n in wanted if (s, n) not in old]
    insert_all(connection, configurations, new)
    known = _ids(connection, owners)
    return [known[setting, n] for setting, _ in records for n in sizes]


def _unmet(record: SettingRecord, n: int) -> str | None:
    return record.unmet or record.unmet_sizes.get(n)


def _setting_ids(connection: Connection, records: list[SettingRecord]) -> dict[str, int]:
    query, keys = sql.select(*settings.c["identity", "id"]), [r.identity for r in records]
    return dict(columns_in(connection, query, settings.c.identity, keys))


def _ids(connection: Connection, owners: Iterable[int]) -> dict[tuple[int, int], int]:
    """Of the configurations of these settings, by setting and n."""
    query = sql.select(*configurations.c["id", "setting_id", "n"])
    rows = columns_in(connection, query, configurations.c.setting_id, list(owners))
    return {(setting, n): own for own, setting, n in rows}

"""A store's cells in terms that another store shares: by setting and n, and not by ids.

Cells that disagree with a store's own are kept on another *side*. That is a copy of their settings,
with the side's number after each identity. A run only ever declares settings of the first side.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.records import SettingRecord
from invstore.storage import segments, tables
from invstore.storage.files import Files
from invstore.storage.segments import Segment
from invstore.storage.statements import select
from invstore.storage.stretches import Row

FIRST = 1
_PARAMETER = "merge_side"  # It keeps the sides' curves apart in a query.

type Key = tuple[str, int]  # A setting's identity on the first side, and n.
type Stretches = dict[Key, list[Row]]  # By seed. Each has the key as its `configuration_id`.


@dataclass
class Side:
    extents: Stretches = field(default_factory=dict)
    failures: Stretches = field(default_factory=dict)
    warnings: Stretches = field(default_factory=dict)
    # For each setting, the keys of the user's code that has computed it.
    codes: dict[str, set[str]] = field(default_factory=dict)
    # For each such key, what it used in each run that has cells here.
    usage: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


class Holdings(NamedTuple):
    files: Files
    segments: dict[int, Segment]
    runs: dict[int, Any]
    sides: defaultdict[int, Side]


def side_of(identity: str) -> tuple[str, int]:
    """The identity on the first side, and the side."""
    first, _, side = identity.partition("~")
    return first, int(side or FIRST)


def on_side(record: SettingRecord, side: int) -> SettingRecord:
    if side_of(record.identity)[1] == side:
        return record
    suffix, told = ("", {}) if side == FIRST else (f"~{side}", {_PARAMETER: side})
    return record._replace(
        identity=side_of(record.identity)[0] + suffix,
        family=side_of(record.family)[0] + suffix,
        parameters={k: v for k, v in record.parameters.items() if k != _PARAMETER} | told,
    )


def keys(connection: Connection) -> dict[int, tuple[int, Key]]:
    """The side and the key of each configuration."""
    table = tables.configurations
    query = sql.select(table.c.id, tables.settings.c.identity, table.c.n).join(tables.settings)
    rows = ((own, *side_of(identity), n) for own, identity, n in connection.execute(query).all())
    return {own: (side, (setting, n)) for own, setting, side, n in rows}


def read(connection: Connection, files: Files) -> Holdings:
    runs = {row.id: row for row in select(connection, tables.runs)}
    sides, known = defaultdict[int, Side](Side), keys(connection)
    behind: dict[tuple[str, int], set[int]] = defaultdict(set)
    for table in tables.extents, tables.failures, tables.warnings:
        names = [column.name for column in table.c]
        for values in select(connection, table):
            row = dict(zip(names, values, strict=True))
            side, key = known[row["configuration_id"]]
            row["configuration_id"] = key
            getattr(sides[side], table.name).setdefault(key, []).append(row)
            if table is tables.extents or row.get("is_unmet"):
                behind[key[0], side].add(row["run_id"])
    used = set[tuple[int, str, int]]()
    for setting in select(connection, tables.settings):
        identity, side = side_of(setting.identity)
        usages = {run: runs[run].usage or {} for run in behind[identity, side]}
        codes = sides[side].codes[identity] = _codes(setting.plain, list(usages.values()))
        used |= {(side, code, run) for run in usages for code in codes & usages[run].keys()}
    for side, code, run in sorted(used):
        sides[side].usage.setdefault(code, []).append(runs[run].usage[code])
    return Holdings(files, segments.used(connection), runs, sides)


def _codes(plain: dict[str, Any], usages: list[dict[str, Any]]) -> set[str]:
    """A user's model has its key in the setting. Of a user's parts, only their runs know theirs."""
    if "arguments" in plain:
        return {plain["model"]["code"]}
    has_own_part = any(usages) and re.search(r'"kind": "[^"]*:', json.dumps(plain))
    return {code for usage in usages for code in usage} if has_own_part else set()

"""Merges small segments. The old ones stay, unused, until `gc` removes them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import DamageError
from invstore.seeds import ranges
from invstore.storage import segments, stretches, tables
from invstore.storage.ownership import Claim
from invstore.storage.segments import Segment
from invstore.storage.staging import staged
from invstore.storage.statements import insert_all

FAN_IN = 16
_SMALL = 2**19  # In numbers.
_LARGEST = FAN_IN * _SMALL

Group = dict[int, Segment]


def compact(claim: Claim) -> None:
    """Merges whenever enough segments are of about one size, so a cell is copied a few times."""
    with claim.catalog.read() as connection:
        used = segments.used(connection, tables.segments.c.rows < _SMALL)
    tiers: dict[object, Group] = defaultdict(dict)
    for own, segment in used.items():
        if _is_small(segment):
            tiers[_kind(segment), segment.rows.bit_length() // 4][own] = segment
    for tier in tiers.values():
        if len(tier) >= FAN_IN:
            _merge(claim, dict(list(tier.items())[:FAN_IN]))


def compact_all(claim: Claim) -> int:
    """Merges all small segments, and rewrites those that are mostly unused. Returns their count."""
    extents = tables.extents
    query = sql.select(extents.c.segment_id, sql.func.sum(extents.c.stop - extents.c.start))
    with claim.catalog.read() as connection:
        used = segments.used(connection)
        live = {own: int(n) for own, n in connection.execute(query.group_by(extents.c.segment_id))}
    sparse = {own for own, cells in live.items() if own in used and 2 * cells <= used[own].rows}
    alike: dict[object, Group] = defaultdict(dict)
    for own, segment in used.items():
        if own in sparse or (own in live and _is_small(segment)):
            alike[_kind(segment)][own] = segment
    groups = (group for candidates in alike.values() for group in _batches(candidates, live))
    return sum(_merge(claim, g) for g in groups if len(g) > 1 or sparse & g.keys())


def _kind(segment: Segment) -> object:
    packed = segment.arrays["variables"] if segment.arrays else ()
    return frozenset(segment.variables), frozenset(packed)


def _is_small(segment: Segment) -> bool:
    return segment.numbers < _SMALL


def _batches(candidates: Group, live: dict[int, int]) -> Iterator[Group]:
    group: Group = {}
    size = 0
    for own, segment in candidates.items():
        numbers = live[own] * segment.numbers // segment.rows
        if group and (size + numbers > _LARGEST or len(group) == FAN_IN**2):
            yield group
            group, size = {}, 0
        group[own], size = segment, size + numbers
    yield group


def _merge(claim: Claim, group: Group) -> int:
    """Returns how many segments were merged. Damaged ones are left for `verify` to report."""
    column = tables.extents.c.segment_id
    with claim.catalog.read() as connection:
        old = stretches.stored(connection, column, list(group))
    variables, pieces = next(iter(group.values())).variables, {}
    readers = {own: segments.Reader(claim.files, segment) for own, segment in group.items()}
    packed = next(iter(readers.values())).arrays.variables
    stacks = {}
    for own, reader in readers.items():
        if mine := [extent for extent in old if extent["segment_id"] == own]:
            rows, lengths = np.array([(e["row"], e["stop"] - e["start"]) for e in mine]).T
            with suppress(DamageError):
                found, places = reader.read(variables, rows, rows + lengths)
                for name in packed:
                    stacks[own, name] = iter(reader.arrays.stacks(name, rows, rows + lengths))
                pieces[own] = found[:, ranges(places, lengths)]
    old = [extent for extent in old if extent["segment_id"] in pieces]
    if len(pieces) < min(2, len(group)):
        return 0
    owners = np.repeat([e["segment_id"] for e in old], [e["stop"] - e["start"] for e in old])
    values = np.empty((len(variables), owners.size))
    for own, piece in pieces.items():
        values[:, owners == own] = piece
    arrays = {k: [s for e in old for s in next(stacks[e["segment_id"], k])] for k in packed}

    def adopt(connection: Connection, own: int, segment: Segment) -> int:
        if stretches.stored(connection, column, list(pieces)) != old:
            return 0  # Another process has merged, repaired or removed some of them.
        segments.use(connection, own, segment)
        connection.execute(tables.extents.delete().where(column.in_(list(pieces))))
        new = [extent | {"segment_id": own} for extent in stretches.laid_out(old)]
        insert_all(connection, tables.extents, new)
        segments.retire(connection)
        return len(pieces)

    write = partial(segments.write, claim.files, variables=variables, values=values, arrays=arrays)
    with staged(claim, write, adopt) as merged:
        return merged

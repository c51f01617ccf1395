"""The configurations that meet a query's filters, across experiments, as a ragged cube.

A query sees every cell of each experiment's newest revision, and of earlier revisions the cells
that were computed. Of configurations that differ only in their numerics or their code, it gives
the one that was declared last.
"""

import json
import math
from collections import defaultdict
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.filters import Filter
from invstore.declaration.records import Coordinate, Layout
from invstore.seeds import Ints, Seeds
from invstore.storage import snapshot
from invstore.storage.cube import Cube, Declared
from invstore.storage.matching import Known, Points, matching
from invstore.storage.revisions import IS_KEPT
from invstore.storage.seals import BrokenSealError
from invstore.storage.site import Site
from invstore.storage.statements import by_id, columns_in, reading, records
from invstore.storage.tables import configurations, extents, quotas, revisions, settings

_ALL_SEEDS = 2**62

_NEWEST = (
    sql.select(sql.func.max(revisions.c.id)).where(IS_KEPT).group_by(revisions.c.experiment_id)
)
_ENDS = sql.select(extents.c.configuration_id, sql.func.max(extents.c.stop)).group_by(
    extents.c.configuration_id
)


def query(site: Site, filters: list[Filter], known: Known) -> Cube:
    with site.catalog.read() as connection:
        found = matching(connection, filters, known)
        sources = by_id(connection, revisions, _distinct(found.revision))
        facts = by_id(connection, settings, _distinct(found.setting))
        limits = _limits(connection, found, any(f.name == "revision" for f in filters))
        found, limits = found.only(limits > 0), limits[limits > 0]
        newest = _newest(found, facts)
        found, limits = found.only(newest), limits[newest]

        # Each configuration once, by setting and n, and the place of each point among them.
        order = np.lexsort((found.n, found.setting))
        is_first = np.diff(found.configuration[order], prepend=-1) != 0
        place = np.empty_like(order)
        place[order] = is_first.cumsum() - 1
        setting, n, ids, _, is_unmet = found.only(order[is_first])
        _require_sealed(connection, ids, setting, n)
        declared, long_names = _declared(found.revision, place, limits, sources)
        used = {name for own in _distinct(setting) for name in facts[own].variables}
        layout = Layout(
            dimensions=("configuration",),
            coordinates=_coordinates([facts[own] for own in setting.tolist()], n, ids),
            seeds=_seeds(declared, [f for f in filters if f.name == "seed"]),
            variables={name: text for name, text in long_names.items() if name in used},
        )
        state = snapshot.assemble(connection, layout, ids, ids[is_unmet > 0], ids.tolist())
        # So that analysis can tell a key such as prior_weight from a parameter of the prior.
        keys = {key for row in sources.values() for key in row.declaration}
        attributes = {"keys": " ".join(sorted(keys))}
        return Cube(state, site.catalog, site.files(connection), attributes, declared)


def _require_sealed(connection: Connection, ids: Ints, setting: Ints, n: Ints) -> None:
    """What an index said of the configurations must be what their rows say."""
    rows = by_id(connection, configurations, ids.tolist())
    if [rows[own][1:3] for own in ids.tolist()] != list(zip(setting, n, strict=True)):
        raise BrokenSealError(configurations.name)


def _limits(connection: Connection, found: Points, whole: bool) -> Ints:
    """For each point, the seed below which its revision's seeds count."""
    limits = np.full(found.n.size, _ALL_SEEDS)
    is_old = ~np.isin(found.revision, connection.scalars(_NEWEST).all()) & (not whole)
    old = found.configuration[is_old]
    ends = dict(columns_in(connection, _ENDS, extents.c.configuration_id, _distinct(old)))
    with reading(extents):
        limits[is_old] = [ends.get(own, 0) for own in old.tolist()]
    rows = records(connection, quotas, quotas.c.revision_id.in_(_distinct(found.revision)))
    if seeds := {(revision, own): count for revision, own, count, _ in rows.tolist()}:
        pairs = zip(found.revision.tolist(), found.configuration.tolist(), strict=True)
        limits = np.minimum(limits, [seeds.get(pair, _ALL_SEEDS) for pair in pairs])
    return limits


def _newest(found: Points, facts: dict[int, Any]) -> Any:
    """The points whose configuration no later revision has replaced by one of its family."""
    if len({row.family for row in facts.values()}) == len(facts):
        return slice(None)
    rows = [(facts[s].family, n, own, r) for s, n, own, r, _ in np.transpose(found).tolist()]
    last: dict[tuple[str, int], int] = defaultdict(int)
    for family, n, _, revision in rows:
        last[family, n] = max(last[family, n], revision)
    return np.isin(found.configuration, [own for f, n, own, r in rows if r == last[f, n]])


def _declared(
    revision: Ints, place: Ints, limits: Ints, sources: dict[int, Any]
) -> tuple[list[Declared], dict[str, str]]:
    """A share for each distinct declaration of seeds, and the long names of the variables."""
    shares: dict[str, Declared] = {}
    long_names: dict[str, str] = {}
    for own in _distinct(revision):
        seeds, mine = sources[own].seeds, revision == own
        if isinstance(sources[own].declaration["seeds"], dict):  # A precision, which sets limits.
            seeds = int(limits[mine].max(where=limits[mine] < _ALL_SEEDS, initial=seeds))
        empty = Declared(Seeds(seeds), np.zeros(place.max() + 1, np.int64))
        np.maximum.at(shares.setdefault(json.dumps(seeds), empty).limits, place[mine], limits[mine])
        long_names |= sources[own].variables
    return list(shares.values()), long_names


def _seeds(declared: list[Declared], filters: list[Filter]) -> Seeds:
    """The union of the shares' seeds. A plain count stays one unless it must be listed."""
    count, listed = 0, list[Ints]()
    for seeds, limits in declared:
        size = int(seeds.place(limits.max()))
        if isinstance(seeds.declared, int):
            count = max(count, size)
        else:
            listed.append(seeds[:size])
    if not (listed or filters):
        return Seeds(count)
    first, last = 0, count
    for wanted in filters:
        numbers = wanted.numbers
        low, high = wanted.bounds or (min(numbers, default=0), max(numbers, default=-1))
        first = math.ceil(min(max(first, low), count))
        last = math.floor(max(min(last, high + 1), 0))
    union = np.unique(np.concatenate([np.arange(first, last), *listed]))
    for wanted in filters:
        low, high = wanted.bounds or (math.inf, math.inf)
        union = union[np.isin(union, wanted.numbers) | ((low <= union) & (union <= high))]
    return Seeds(union.tolist())


def _coordinates(facts: list[Any], n: Ints, ids: Ints) -> dict[str, Coordinate]:
    distinct = {row.id: row.parameters | row.predictions for row in facts}
    names = dict.fromkeys(name for table in distinct.values() for name in table)
    own = [row.id for row in facts]
    columns: dict[str, list[Any]] = {"configuration": ids.tolist()}
    for name in dict.fromkeys(
        [*(key for key in ("prior", "beta") if key in names or not facts), "n", *names]
    ):
        values = {key: table.get(name) for key, table in distinct.items()}
        if str not in set(map(type, values.values())):
            values = {key: v if v is None else float(v) for key, v in values.items()}
        columns[name] = list(map(values.__getitem__, own))
    columns["n"] = [size or free for size, free in zip(n.tolist(), columns["n"], strict=True)]
    if facts and not (n.any() or "n" in names):
        del columns["n"]
    families = defaultdict[str, list[int]](list)
    for key, family in sorted({(row.id, row.family) for row in facts}, reverse=True):
        families[family].append(key)
    if len(families) < len(distinct) and "model_code" not in names:
        # Sizes that only older numerics have computed must not join the newer ones' curve.
        columns["numerics_age"] = [families[row.family].index(row.id) for row in facts]
    return {name: Coordinate(("configuration",), values) for name, values in columns.items()}


def _distinct(ids: Ints) -> list[int]:
    return sorted(set(ids.tolist()))

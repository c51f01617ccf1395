"""Finds configurations across experiments, and gives them as a ragged cube.

A query sees every cell of each experiment's newest revision, and of earlier revisions the cells
that were computed. Of configurations that differ only in their numerics or their code, it gives
the one that was declared last.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.filters import Filter
from invstore.declaration.records import Coordinate, Layout
from invstore.errors import InputError, suggestion
from invstore.seeds import Ints, Seeds
from invstore.storage import snapshot
from invstore.storage.catalog import integers, select_in
from invstore.storage.cube import Cube, Declared
from invstore.storage.site import Site
from invstore.storage.tables import (
    configurations,
    experiments,
    extents,
    labels,
    parameters,
    points,
    revisions,
    settings,
)

_NOT_PARAMETERS = ("n", "seed", "experiment", "revision", "label")
_PROBE = 1000  # Rows to count at most, in search of the filter that the fewest settings meet.
_MAX_VALUES = 10_000
_ALL_SEEDS = 2**62

_FOUND = sql.select(
    *configurations.c["setting_id", "n", "id"],
    points.c.revision_id,
    sql.cast(configurations.c.unmet.is_not(None), sql.Integer),
).join(points)
_SETTINGS = sql.select(*settings.c["id", "family", "parameters", "variables", "predictions"])
_later = revisions.alias()
_REVISIONS = sql.select(
    *revisions.c["id", "seeds", "variables"],
    sql.exists()
    .where(_later.c.experiment_id == revisions.c.experiment_id, _later.c.id > revisions.c.id)
    .label("superseded"),
)
_ENDS = sql.select(extents.c.configuration_id, sql.func.max(extents.c.stop)).group_by(
    extents.c.configuration_id
)


def query(site: Site, filters: list[Filter], known: Callable[[], Iterable[str]]) -> Cube:
    """`known` gives the names of parameters that are valid even if no setting has them."""
    with site.catalog.read() as connection:
        found = integers(connection, _statement(connection, filters, known))
        in_revisions = select_in(connection, _REVISIONS, revisions.c.id, _distinct(found[3]))
        sources = {row.id: row for row in in_revisions}
        rows = select_in(connection, _SETTINGS, settings.c.id, _distinct(found[0]))
        facts = {row.id: row for row in rows}
        limits = _limits(connection, found, sources, any(f.name == "revision" for f in filters))
        found, limits = found[:, limits > 0], limits[limits > 0]
        newest = _newest(found, facts)
        found, limits = found[:, newest], limits[newest]

        order = np.lexsort(found[1::-1])
        is_first = np.diff(found[2, order], prepend=-1) != 0
        place = np.empty_like(order)
        place[order] = is_first.cumsum() - 1
        setting, n, ids, _, is_unmet = found[:, order[is_first]]
        declared, long_names = _declared(found[3], place, limits, sources)
        used = {name for own in _distinct(setting) for name in facts[own].variables}
        layout = Layout(
            dimensions=("configuration",),
            coordinates=_coordinates([facts[own] for own in setting.tolist()], n, ids),
            seeds=_seeds(declared, [f for f in filters if f.name == "seed"]),
            variables={name: text for name, text in long_names.items() if name in used},
        )
        unmet = ids[is_unmet > 0]
        state = snapshot.assemble(connection, layout, ids, unmet, ids.tolist())
        return Cube(state, site.catalog, site.files(connection), {}, declared)


def _statement(
    connection: Connection, filters: list[Filter], known: Callable[[], Iterable[str]]
) -> sql.Select[Any]:
    """The setting, n, configuration and revision of each point that meets the filters."""
    statement = _FOUND
    for wanted in filters:
        if len(wanted.numbers) + len(wanted.texts) > _MAX_VALUES and wanted.name != "seed":
            raise InputError(f"{wanted.name} has over {_MAX_VALUES:,} values. Give a range.")
    if by_parameter := [f for f in filters if f.name not in _NOT_PARAMETERS]:
        chosen = _settings(connection, by_parameter, known)
        statement = statement.where(configurations.c.setting_id.in_(chosen))
    # Adding zero keeps the planner from starting with all the points of a revision.
    revision = points.c.revision_id + 0 if by_parameter else points.c.revision_id
    for wanted in filters:
        if wanted.name == "n":
            statement = statement.where(_whole(configurations.c.n, wanted))
        elif wanted.name == "revision":
            own = sql.select(revisions.c.id).where(_whole(revisions.c.number, wanted))
            statement = statement.where(revision.in_(own))
        elif wanted.name == "experiment":
            own = sql.select(revisions.c.id).join(experiments)
            statement = statement.where(revision.in_(own.where(_text(experiments.c.name, wanted))))
        elif wanted.name == "label":
            # A label that has commas, or starts with =, is not read as anything else.
            typed = sql.exists().where(labels.c.text == wanted.typed)
            if connection.scalar(sql.select(typed)):
                wanted = wanted._replace(texts=(str(wanted.typed),))
            holds = points.c.position // labels.c.stride % labels.c.length == labels.c.place
            same = labels.c.revision_id == points.c.revision_id
            statement = statement.where(
                sql.exists().where(_text(labels.c.text, wanted), same, holds)
            )
    return statement


def _settings(
    connection: Connection, filters: list[Filter], known: Callable[[], Iterable[str]]
) -> sql.Select[Any]:
    """Starts from the filter that the fewest settings meet, which no planner's statistics show."""
    counted = []
    for wanted in filters:
        if not (count := _count(connection, wanted)):
            wanted = _recognised(connection, wanted, known)
        counted.append((count, wanted))
    first, *others = (wanted for _, wanted in sorted(counted, key=lambda entry: entry[0]))
    chosen = sql.select(parameters.c.setting_id).where(_meets(parameters, first))
    for index, wanted in enumerate(others):
        other = _alias(index)
        same = other.c.setting_id == parameters.c.setting_id
        chosen = chosen.where(sql.exists().where(same, _meets(other, wanted)))
    return chosen


def _count(connection: Connection, wanted: Filter) -> int:
    some = sql.select(parameters.c.name).where(_meets(parameters, wanted)).limit(_PROBE)
    return connection.scalar(sql.select(sql.func.count()).select_from(some.subquery())) or 0


def _recognised(
    connection: Connection, wanted: Filter, known: Callable[[], Iterable[str]]
) -> Filter:
    """A filter that nothing meets, unless its name is wrong. `prior_kind` means `prior`."""
    for name in wanted.name, wanted.name.removesuffix("_kind"):
        if connection.scalar(sql.select(parameters.c.name).filter_by(name=name).limit(1)):
            return wanted._replace(name=name)
    names = {*known(), *_NOT_PARAMETERS}
    if wanted.name.removesuffix("_kind") not in names:
        stored = sorted({*connection.scalars(sql.select(parameters.c.name).distinct())})
        offered = [*(stored or sorted(names - {*_NOT_PARAMETERS})), *_NOT_PARAMETERS]
        hint = suggestion(wanted.name, sorted({*offered, *names}))
        hint = f"{hint} " if hint.startswith("Did") else ""
        raise InputError(f"{wanted.name} is not a parameter. {hint}Known: {', '.join(offered)}.")
    return wanted


@cache
def _alias(_: int) -> Any:
    return parameters.alias()


def _meets(table: Any, wanted: Filter) -> Any:
    named, number = table.c.name == wanted.name, table.c.number
    if wanted.bounds:
        return sql.and_(named, number.between(*map(float, wanted.bounds)))
    ways = [sql.and_(named, number.in_([float(v) for v in wanted.numbers]))] * bool(wanted.numbers)
    if wanted.texts or not ways:
        ways.append(sql.and_(named, number.is_(None), table.c.text.in_(wanted.texts)))
    return sql.or_(*ways)


def _text(column: sql.Column[str], wanted: Filter) -> Any:
    if wanted.bounds:
        raise InputError(f"{wanted.name} is text, and so takes no range.")
    return column.in_(wanted.texts)


def _whole(column: sql.Column[int], wanted: Filter) -> Any:
    """For a column of integers, which a comparison with floats would keep from its index."""
    column_ = sql.type_coerce(column, sql.BigInteger)
    if wanted.bounds:
        low, high = (min(max(bound, -1), _ALL_SEEDS) for bound in wanted.bounds)
        return column_.between(math.ceil(low), math.floor(high))
    return column_.in_([int(v) for v in wanted.numbers if isinstance(v, int)])


def _limits(connection: Connection, found: Ints, sources: dict[int, Any], whole: bool) -> Ints:
    """For each point, the seed below which its revision's seeds count."""
    limits = np.full(found.shape[1], _ALL_SEEDS)
    old = np.isin(found[3], [own for own, row in sources.items() if row.superseded and not whole])
    column = extents.c.configuration_id
    ends = dict(select_in(connection, _ENDS, column, _distinct(found[2, old])))
    limits[old] = [ends.get(own, 0) for own in found[2, old].tolist()]
    return limits


def _newest(found: Ints, facts: dict[int, Any]) -> Any:
    """The points whose configuration no later revision has replaced by one of its family."""
    if len({row.family for row in facts.values()}) == len(facts):
        return slice(None)
    rows = [(facts[s].family, n, own, revision) for s, n, own, revision in found[:4].T.tolist()]
    last: dict[tuple[str, int], int] = defaultdict(int)
    for family, n, _, revision in rows:
        last[family, n] = max(last[family, n], revision)
    return np.isin(found[2], [own for family, n, own, r in rows if r == last[family, n]])


def _declared(
    revision: Ints, place: Ints, limits: Ints, sources: dict[int, Any]
) -> tuple[list[Declared], dict[str, str]]:
    """A share for each distinct declaration of seeds, and the long names of the variables."""
    shares: dict[str, Declared] = {}
    long_names: dict[str, str] = {}
    for own in _distinct(revision):
        seeds, mine = sources[own].seeds, revision == own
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
        low, high = wanted.bounds or (
            min(wanted.numbers, default=0),
            max(wanted.numbers, default=-1),
        )
        first, last = (
            math.ceil(min(max(first, low), count)),
            math.floor(max(min(last, high + 1), 0)),
        )
    union = np.unique(np.concatenate([np.arange(first, last), *listed]))
    for wanted in filters:
        low, high = wanted.bounds or (math.inf, math.inf)
        union = union[np.isin(union, wanted.numbers) | ((low <= union) & (union <= high))]
    return Seeds(union.tolist())


def _coordinates(facts: list[Any], n: Ints, ids: Ints) -> dict[str, Coordinate]:
    distinct = {row.id: row.parameters | row.predictions for row in facts}
    names = dict.fromkeys(name for table in distinct.values() for name in table)
    own = [row.id for row in facts]
    columns = {"configuration": ids.tolist(), "prior": [], "beta": [], "n": n.tolist()}
    for name in names:
        values = {key: table.get(name) for key, table in distinct.items()}
        if str not in set(map(type, values.values())):
            values = {key: v if v is None else float(v) for key, v in values.items()}
        columns[name] = list(map(values.__getitem__, own))
    families = defaultdict[str, list[int]](list)
    for key, family in sorted({(row.id, row.family) for row in facts}, reverse=True):
        families[family].append(key)
    if len(families) < len(distinct) and "model_code" not in names:
        # Sizes that only older numerics have computed must not join the newer ones' curve.
        columns["numerics_age"] = [families[row.family].index(row.id) for row in facts]
    return {name: Coordinate(("configuration",), values) for name, values in columns.items()}


def _distinct(ids: Ints) -> list[int]:
    return sorted(set(ids.tolist()))

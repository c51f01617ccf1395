"""Finds the points of all experiments that meet a query's filters, on the catalog's indexes."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.declaration.filters import Filter
from invstore.declaration.values import shown
from invstore.errors import InputError, suggestion
from invstore.seeds import Ints
from invstore.storage.revisions import IS_KEPT
from invstore.storage.statements import indexed, integers
from invstore.storage.tables import (
    configurations,
    experiments,
    labels,
    parameters,
    points,
    revisions,
)

# Gives the names of the parameters that are valid even if no setting has them.
Known = Callable[[], Iterable[str]]

_NOT_PARAMETERS = ("n", "seed", "experiment", "revision", "label")
_PROBE = 1000  # Rows to count at most, in search of the filter that the fewest settings meet.
_MAX_VALUES = 10_000
_LARGEST = 2**62  # Of the integers that a bound is cut to.

_POINTS = sql.select(
    *configurations.c["setting_id", "n", "id"],
    points.c.revision_id,
    sql.cast(configurations.c.unmet.is_not(None), sql.Integer),
).join(points)


class Points(NamedTuple):
    setting: Ints
    n: Ints
    configuration: Ints
    revision: Ints
    is_unmet: Ints

    def only(self, chosen: Any) -> Points:
        return Points(*(column[chosen] for column in self))


def matching(connection: Connection, filters: list[Filter], known: Known) -> Points:
    statement = _POINTS.where(
        points.c.revision_id.not_in(sql.select(revisions.c.id).where(~IS_KEPT))
    )
    for wanted in filters:
        is_word = wanted.name in ("beta", "n") and wanted.texts and not wanted.numbers
        if is_word and not _has_words(connection, wanted.name):
            word = shown(min(wanted.texts))
            raise InputError(f"{wanted.name} must be compared with a number, not {word}.")
        if len(wanted.numbers) + len(wanted.texts) > _MAX_VALUES and wanted.name != "seed":
            raise InputError(f"{wanted.name} has over {_MAX_VALUES:,} values. Give a range.")
    if by_parameter := [f for f in filters if f.name not in _NOT_PARAMETERS]:
        chosen = _settings(connection, by_parameter, known)
        statement = statement.where(configurations.c.setting_id.in_(chosen))
    # Adding zero keeps the planner from starting with all the points of a revision.
    revision = points.c.revision_id + 0 if by_parameter else points.c.revision_id
    for wanted in filters:
        if wanted.name == "n":
            # A user's model may have an n that is no sample size, and so a parameter.
            free = sql.select(parameters.c.setting_id).where(_meets(parameters, wanted))
            size = _whole(configurations.c.n, wanted) & (configurations.c.n > 0)
            has_free = _count(connection, wanted)
            statement = statement.where(
                size | configurations.c.setting_id.in_(free) if has_free else size
            )
        elif wanted.name == "revision":
            own = sql.select(revisions.c.id).where(_whole(revisions.c.number, wanted))
            statement = statement.where(revision.in_(own))
        elif wanted.name == "experiment":
            own = sql.select(revisions.c.id).join(experiments)
            statement = statement.where(revision.in_(own.where(_text(experiments.c.name, wanted))))
        elif wanted.name == "label":
            # A label that has commas, or starts with =, is not read as anything else.
            typed = sql.exists().where(labels.c.text == indexed(wanted.typed or ""))
            if connection.scalar(sql.select(typed)):
                wanted = wanted._replace(texts=(str(wanted.typed),))
            holds = points.c.position // labels.c.stride % labels.c.length == labels.c.place
            same = labels.c.revision_id == points.c.revision_id
            statement = statement.where(
                sql.exists().where(_text(labels.c.text, wanted), same, holds)
            )
    return Points(*integers(connection, statement))


def _settings(connection: Connection, filters: list[Filter], known: Known) -> sql.Select[Any]:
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


def _has_words(connection: Connection, name: str) -> bool:
    """As the n or the beta of a user's own model may."""
    return bool(
        connection.scalar(sql.select(parameters.c.name).filter_by(name=name, number=None).limit(1))
    )


def _count(connection: Connection, wanted: Filter) -> int:
    some = sql.select(parameters.c.name).where(_meets(parameters, wanted)).limit(_PROBE)
    return connection.scalar(sql.select(sql.func.count()).select_from(some.subquery())) or 0


def _recognised(connection: Connection, wanted: Filter, known: Known) -> Filter:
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
        ways.append(
            sql.and_(named, number.is_(None), table.c.text.in_([*map(indexed, wanted.texts)]))
        )
    return sql.or_(*ways)


def _text(column: sql.Column[str], wanted: Filter) -> Any:
    if wanted.bounds:
        raise InputError(f"{wanted.name} is text, and so takes no range.")
    return column.in_([*map(indexed, wanted.texts)])


def _whole(column: sql.Column[int], wanted: Filter) -> Any:
    """For a column of integers, which a comparison with floats would keep from its index."""
    column_ = sql.type_coerce(column, sql.BigInteger)
    if wanted.bounds:
        low, high = (min(max(bound, -1), _LARGEST) for bound in wanted.bounds)
        return column_.between(math.ceil(low), math.floor(high))
    return column_.in_([int(v) for v in wanted.numbers if isinstance(v, int)])

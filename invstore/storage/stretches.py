"""Arithmetic on rows of extents or failures, each a stretch of one configuration's seeds."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.seeds import Span, gaps
from invstore.storage.statements import insert_all, select_in

Row = dict[str, Any]


def stored(connection: Connection, column: sql.Column[int], keys: Sequence[int]) -> list[Row]:
    """The rows in which the column has one of these values, by configuration and seed."""
    names = [str(name) for name in column.table.c.keys()]  # noqa: SIM118 - it is no dict.
    rows = select_in(connection, column, keys)
    return [dict(zip(names, row, strict=True)) for row in sorted(map(tuple, rows))]


def cells(rows: Iterable[Row]) -> int:
    return sum(row["stop"] - row["start"] for row in rows)


def joined(rows: Iterable[Row], *alike: str) -> list[Row]:
    """One row for each stretch of rows that adjoin and agree in these columns."""
    kind, result = itemgetter("configuration_id", *alike), list[Row]()
    for row in rows:
        if result and result[-1]["stop"] == row["start"] and kind(result[-1]) == kind(row):
            result[-1]["stop"] = row["stop"]
            if "seconds" in row:
                result[-1]["seconds"] += row["seconds"]
        else:
            result.append(dict(row))
    return result


def laid_out(extents: Iterable[Row]) -> list[Row]:
    """The extents of a new segment that holds these, one after another."""
    result, place = joined(extents, "run_id"), 0
    for extent in result:
        extent["row"] = place
        place += extent["stop"] - extent["start"]
    return result


def without(rows: list[Row], others: list[Row]) -> list[Row]:
    """The rows, cut down to the seeds that none of the other, disjoint rows has."""
    taken: dict[int, list[Span]] = defaultdict(list)
    for other in sorted(others, key=itemgetter("start")):
        taken[other["configuration_id"]].append((other["start"], other["stop"]))
    left = []
    for row in rows:
        if near := taken.get(row["configuration_id"]):
            later = range(bisect_right(near, row["start"], key=itemgetter(1)), len(near))
            free = gaps((row["start"], row["stop"]), (near[i] for i in later))
            left += [part(row, *span) for span in free]
        else:
            left.append(row)
    return left


def disjoint(rows: list[Row]) -> list[Row]:
    """In order, and each seed once: a cell may have been computed twice."""
    left = list[Row]()
    for row in sorted(rows, key=itemgetter("configuration_id", "start")):
        is_same = left and left[-1]["configuration_id"] == row["configuration_id"]
        if not is_same or left[-1]["stop"] <= row["start"]:
            left.append(row)
        elif left[-1]["stop"] < row["stop"]:
            left.append(part(row, left[-1]["stop"], row["stop"]))
    return left


def part(row: Row, start: int, stop: int) -> Row:
    """The row for some of its seeds."""
    cut = row | {"start": start, "stop": stop}
    if "row" in row:
        cut["row"] += start - row["start"]
        cut["seconds"] *= (stop - start) / (row["stop"] - row["start"])
    return cut


def replace(connection: Connection, table: sql.Table, old: list[Row], new: list[Row]) -> None:
    """Makes the table's old rows into the new ones, and leaves alone those that are in both."""
    before, after = ({tuple(sorted(row.items())): row for row in rows} for rows in (old, new))
    gone = [row for key, row in before.items() if key not in after]
    if gone:
        same = table.c.configuration_id == sql.bindparam("c"), table.c.start == sql.bindparam("s")
        keys = [{"c": row["configuration_id"], "s": row["start"]} for row in gone]
        connection.execute(table.delete().where(*same), keys)
    insert_all(connection, table, [row for key, row in after.items() if key not in before])

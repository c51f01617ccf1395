"""The numeric axes of a declaration, and the limits on the size of its grid."""

import math
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter

from invstore.declaration.values import checked, entries, require_known, shown
from invstore.engine.part import Order, Scale
from invstore.errors import InputError
from invstore.seeds import Seeds

MAX_CONFIGURATIONS = 10**6
MAX_CELLS = 10**9
MAX_DIMENSIONS = 62  # NumPy has 64, of which the seed takes one and the variables another.
NUMBERS: dict[str, Any] = {
    "sigma": Scale,
    "level": Annotated[float, Field(gt=0, lt=1)],
    "outside": Annotated[float, Field(gt=0)],
    "beta": Order,
    "n": Annotated[int, Field(ge=1, le=10**15)],
    "seeds": Annotated[int, Field(ge=0, lt=2**62)],
    "count": Annotated[int, Field(ge=1)],
}


def sizes(value: Any) -> list[Any]:
    return _sizes(value) if isinstance(value, dict) else numbers("n", value)


def are_sizes(value: Any) -> bool:
    """Whether a user's own model has an n that the built-in ones could have."""
    if isinstance(value, dict):
        return not value.keys().isdisjoint({"from", "to", "points"})
    return all(type(n) is int and 1 <= n <= 10**15 for n, _ in entries(value, "n"))


def seeds(value: Any) -> Seeds:
    listed = isinstance(value, list)
    return Seeds(numbers("seeds", value) if listed else _number("count", value, "seeds"))


def refuse_oversize(lengths: dict[str, int], seeds: int) -> None:
    configurations = math.prod(lengths.values())
    factors = " × ".join(f"{size:,} {key}" for key, size in lengths.items() if size > 1) or "1"
    if configurations > MAX_CONFIGURATIONS:
        raise InputError(
            f"the grid has {configurations:,} configurations ({factors}), and the limit is "
            f"{MAX_CONFIGURATIONS:,}. Split it into several experiments."
        )
    if configurations * seeds > MAX_CELLS:
        raise InputError(
            f"the grid has {configurations * seeds:,} cells ({factors} × {seeds:,} seeds), and "
            f"the limit is {MAX_CELLS:,}. Split it into several experiments."
        )


@cache
def adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(NUMBERS[kind], config=ConfigDict(strict=True, allow_inf_nan=False))


def _number(kind: str, value: Any, where: str) -> Any:
    checked(adapter(kind).validate_python, value, where)
    return value


def numbers(key: str, value: Any) -> list[Any]:
    return distinct([(_number(key, *entry), entry[1]) for entry in entries(value, key)])


def distinct(given: list[tuple[Any, str]]) -> list[Any]:
    """The values of these entries in order. A repeated one is refused."""
    refuse_repeats(given)
    return sorted(entry for entry, _ in given)


def refuse_repeats(given: list[tuple[Any, str]]) -> None:
    seen = set()
    for entry, where in given:
        if entry in seen:
            raise InputError(f"{where} repeats the value {shown(entry)}.")
        seen.add(entry)


def _sizes(table: dict[str, Any]) -> list[Any]:
    """Sample sizes in geometric steps. Those that round to one size count once."""
    kinds = {"from": "n", "to": "n", "points": "count"}
    require_known(table, kinds, "n", "a key of a range")
    for key in kinds:
        if key not in table:
            raise InputError(f"n.{key} is required.")
    first, last, points = (_number(kind, table[key], f"n.{key}") for key, kind in kinds.items())
    if first > last:
        raise InputError(f"n.from must be at most n.to, not {first} with n.to = {last}.")
    if points == 1 and first < last:
        raise InputError(f"n.points must be at least 2 to reach from {first} to {last}, not 1.")
    if points > MAX_CONFIGURATIONS:
        raise InputError(f"n.points must be at most {MAX_CONFIGURATIONS:,}, not {points:,}.")
    between = np.geomspace(first, last, points)[1:-1]
    # Rounded to 12 digits first, so that a power of ten is exact on every machine.
    sizes = {round(float(f"{n:.12g}")) for n in between.tolist()}
    return sorted({first, last} | {n for n in sizes if first < n < last})

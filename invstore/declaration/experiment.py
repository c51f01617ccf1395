"""A declaration, validated once."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter

from invstore.declaration.reading import Source, read
from invstore.declaration.values import (
    checked,
    digest,
    entries,
    plain,
    require_known,
    shown,
)
from invstore.declaration.variants import Variant, expand, read_entry
from invstore.engine import setting
from invstore.engine.part import Order, Scale
from invstore.engine.setting import KINDS
from invstore.errors import InputError
from invstore.seeds import Seeds
from invstore.theory import rates

MAX_CONFIGURATIONS = 10**6
MAX_CELLS = 10**9
NAME = r"[^\W_][\w.-]{0,59}"

# In the order of the dataset's dimensions.
AXES = ("model", "operator", "design", "truth", "norm", "sigma", "level", "prior", "beta", "n")
DEFAULTS: dict[str, Any] = {
    "model": "regression",
    "operator": "identity",
    "design": "grid",
    "truth": "power",
    "norm": "l2",
    "sigma": 1,
    "level": 0.95,
}
NUMBERS: dict[str, Any] = {
    "sigma": Scale,
    "level": Annotated[float, Field(gt=0, lt=1)],
    "beta": Order,
    "n": Annotated[int, Field(ge=1, le=10**15)],
    "seeds": Annotated[int, Field(ge=0, lt=2**62)],
    "count": Annotated[int, Field(ge=1)],
}
KEYS = ("name", "description", *AXES, "seeds")
REQUIRED = ("prior", "beta", "n", "seeds")


@dataclass(frozen=True, kw_only=True)
class Experiment:
    text: dict[str, Any]  # The declaration in its one spelling, with its name.
    parts: dict[str, list[Variant]]
    numbers: dict[str, list[float]]  # Sorted.
    dimensions: tuple[str, ...]  # Those of the dataset, without the seed.
    seeds: Seeds

    @property
    def name(self) -> str:
        return str(self.text["name"])

    @property
    def fingerprint(self) -> str:
        """Changes with the text, and with the numerics and the theory that it uses."""
        versions = {v.part.kind: v.part.version for axis in self.parts.values() for v in axis}
        return digest([self.text, versions, setting.VERSION, rates.VERSION])


def parse(source: Source) -> Experiment:
    """The experiment that a dict, a file or a shipped study declares."""
    try:
        content, name = (source, "") if isinstance(source, Mapping) else read(source)
        return _validate({"name": name or "untitled"} | plain(content))
    except InputError as error:
        origin = "declaration" if isinstance(source, Mapping) else source
        raise InputError(f"{origin}: {error}") from None


def _validate(text: dict[str, Any]) -> Experiment:
    require_known(text, KEYS, "", "a key of a declaration")
    if not (isinstance(text["name"], str) and re.fullmatch(NAME, text["name"])):
        raise InputError(
            f"name cannot be {shown(text['name'])}. Use up to 60 letters, digits, dots, "
            "hyphens and underscores, starting with a letter or a digit."
        )
    if not isinstance(text.get("description", ""), str):
        raise InputError(f"description must be text, not {shown(text['description'])}.")
    given = DEFAULTS | text
    declared = {
        role: [read_entry(KINDS[role], *entry) for entry in entries(given[role], role)]
        for role in KINDS
        if role in given
    }
    for key in REQUIRED:
        if key not in text:
            raise InputError(f"{key} is required.")

    numbers = {key: _numbers(key, given[key]) for key in ("sigma", "level", "beta")}
    numbers["n"] = _sizes(given["n"]) if isinstance(given["n"], dict) else _numbers("n", given["n"])
    listed = isinstance(given["seeds"], list)
    seeds = Seeds(
        _numbers("seeds", given["seeds"]) if listed else _number("count", given["seeds"], "seeds")
    )
    lengths = {role: sum(entry.size for entry in axis) for role, axis in declared.items()}
    _refuse_oversize(lengths | {key: len(axis) for key, axis in numbers.items()}, seeds.size)
    lists = {key for key in AXES if isinstance(given[key], list)}
    lists |= {role for role, axis in declared.items() if axis[0].has_list}
    return Experiment(
        text=text,
        parts={role: expand(role, axis) for role, axis in declared.items()},
        numbers=numbers,
        dimensions=tuple(key for key in AXES if key in REQUIRED or key in lists),
        seeds=seeds,
    )


def _refuse_oversize(lengths: dict[str, int], seeds: int) -> None:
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


def _numbers(key: str, value: Any) -> list[Any]:
    seen = set()
    for entry, where in entries(value, key):
        if _number(key, entry, where) in seen:
            raise InputError(f"{where} repeats the value {shown(entry)}.")
        seen.add(entry)
    return sorted(seen)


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

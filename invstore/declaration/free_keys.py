"""The keys of a user's own model, which are free-form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from invstore.declaration.axes import distinct
from invstore.declaration.records import FUNCTION, WHOLE
from invstore.declaration.values import digest, entries, shown
from invstore.declaration.variants import TIE, Entry, Variant, check_label, labelled
from invstore.engine.part import Part
from invstore.errors import InputError

_ARRAYS = (WHOLE, "x")
# Names that a dataset, a query or the call itself has a use for.
_TAKEN = (
    *("rng", "seed", "status", "configuration", "experiment", "revision", "label"),
    *("theory", "predicted", "minimax", "model_kind", "model_code", "prior_kind", "self"),
)
_VALUE = ""  # The parameter that holds an entry which is no table.


@dataclass(frozen=True)
class Choice(Variant):
    """One value of a free-form key. A table has its entries as parameters."""

    given: Any
    has_beta: bool

    @property
    def ties(self) -> list[str]:
        return ["smoothness"] if self.has_beta and self.parameters.get("smoothness") == TIE else []

    @property
    def argument(self) -> Any:
        """What the function gets, once no tie is left."""
        return self.given | self.parameters if isinstance(self.given, dict) else self.given


def read_keys(text: dict[str, Any]) -> tuple[dict[str, list[Any]], dict[str, list[Entry]]]:
    """The keys that hold only numbers, with those in order, and the others with their entries."""
    numbers, declared = {}, {}
    for key, value in text.items():
        if not key.isidentifier() or key.startswith("_") or key in _TAKEN:
            raise InputError(f"{shown(key)} cannot be the name of a key. Choose another.")
        _refuse_nan(value, key)
        given = entries(value, key)
        if all(type(entry) in (int, float) for entry, _ in given):
            numbers[key] = distinct(given)
        else:
            declared[key] = [_entry(key, *entry) for entry in given]
    for key, axis in declared.items():
        for name in {"kind", *(name for entry in axis for name in entry.choices)}:
            if f"{key}_{name}" in text:
                raise InputError(f"{key}_{name} and {key}.{name} would share a name. Rename one.")
    return numbers, declared


def expand(key: str, declared: Sequence[Entry], has_beta: bool) -> list[Variant]:
    tables = [list(entry.tables()) for entry in declared]
    given = [table.pop(_VALUE, {}) for own in tables for table in own]
    variants = labelled(key, list(zip(declared, tables, strict=True)))
    return [
        Choice(v.label, v.part, v.parameters, g, has_beta)
        for v, g in zip(variants, given, strict=True)
    ]


def _entry(key: str, value: Any, where: str) -> Entry:
    if not isinstance(value, dict):
        text = value if isinstance(value, str) else shown(value)
        text = f"#{digest(value)[:8]}" if text.endswith("...") and text != value else text
        check_label(text, where)
        return Entry(where, free_part(text), None, {_VALUE: [value]}, False)
    table = dict(value)
    label, kind = table.pop("label", None), table.pop("kind", key)
    check_label(label, where)
    if value.keys() - {"label"} == {FUNCTION, "code"}:
        choices = {"code": [table.pop("code")], _VALUE: [table]}
        return Entry(where, free_part(table[FUNCTION].rpartition(":")[2]), label, choices, False)
    if not (isinstance(kind, str) and kind.isprintable()):
        raise InputError(f"{where}.kind must be one line of text, not {shown(kind)}.")
    for name in table:
        if not name.isidentifier():
            raise InputError(f"{where} cannot have a parameter {shown(name)}. Choose another name.")
    choices = {
        name: [v] if name in _ARRAYS else [choice for choice, _ in entries(v, f"{where}.{name}")]
        for name, v in table.items()
    }
    has_list = any(isinstance(v, list) and name not in _ARRAYS for name, v in table.items())
    head = {"kind": kind} if "kind" in value else {}
    return Entry(where, free_part(kind), label, choices | {_VALUE: [head]}, has_list)


@cache
def free_part(kind: str) -> type[Part]:
    """A part that has nothing but its kind, since there is nothing to validate."""
    return type("Free", (Part,), {"kind": kind, "__module__": __name__})


def _refuse_nan(value: Any, where: str) -> None:
    """It equals nothing, and so could label nothing. An array may hold it."""
    if isinstance(value, float) and math.isnan(value):
        raise InputError(f"{where} cannot be NaN. For a value that is absent, give a word or null.")
    if isinstance(value, dict):
        value = [entry for name, entry in value.items() if name not in _ARRAYS]
    for entry in value if isinstance(value, list) else ():
        _refuse_nan(entry, where)

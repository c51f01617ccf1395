"""The declaration of a user's own model, whose priors and other keys are free-form."""

import inspect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from invstore.declaration.axes import distinct
from invstore.declaration.code import Code, MissingModuleError, capture
from invstore.declaration.library import Library
from invstore.declaration.values import digest, entries, plain, require_known, shown
from invstore.declaration.variants import TIE, Entry, Variant, check_label, labelled
from invstore.engine.part import Part
from invstore.errors import InputError, suggestion

_ARRAYS = ("values", "x")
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

    @property
    def ties(self) -> list[str]:
        return ["smoothness"] if self.parameters.get("smoothness") == TIE else []

    def argument(self, parameters: dict[str, Any]) -> Any:
        """What the function gets, given this choice's resolved parameters."""
        return self.given | parameters if isinstance(self.given, dict) else self.given


class Models(NamedTuple):
    text: Any  # As declared, with a name in place of each function.
    entries: list[Entry]
    code: tuple[Code, ...]


class Finder(NamedTuple):
    folders: Sequence[str]
    stored: Callable[[str], bytes]
    earlier: Sequence[Code]

    def find(self, table: Mapping[str, Any], version: Any) -> Code:
        """The code as it is now, or as it was stored if it is out of reach."""
        if "code" in table:
            return Code.decode(self.stored(table["code"]))
        target = table["kind"]
        earlier = next((c for c in self.earlier if c.name == target and not c.pickled), None)
        # The folders as given come first, so that a copy of a project runs its own files.
        folders = [*self.folders, *(str(Path(folder).absolute()) for folder in self.folders)]
        try:
            return capture(target, earlier.folders if earlier else folders, version)
        except MissingModuleError:
            if earlier:
                return earlier
            raise


def is_model(value: Any) -> bool:
    """Whether the value of `model` names a user's function."""
    if isinstance(value, list | tuple):
        return any(map(is_model, value))
    kind = value.get("kind") if isinstance(value, Mapping) else value
    return callable(kind) or (isinstance(kind, str) and ":" in kind)


def read_models(value: Any, version: Any, finder: Finder) -> Models:
    texts, declared, captured = [], [], []
    is_list = isinstance(value, list | tuple)
    for entry, where in entries(list(value) if is_list else value, "model"):
        table = dict(entry) if isinstance(entry, Mapping) else {"kind": entry}
        require_known(table, ("kind", "label", "version", "code"), where, "a key of your own model")
        check_label(table.get("label"), where)
        if not is_model(table):
            raise InputError(f"{where} is built in, and cannot share a list with your own model.")
        try:
            code = finder.find(table, plain(table.get("version", version), "version"))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        table |= {"kind": code.name} | ({"code": code.digest} if code.pickled else {})
        texts.append(table if len(table) > 1 else code.name)
        choices = {"code": [code.digest]}
        declared.append(Entry(where, _kind(code.name), table.get("label"), choices, False))
        captured.append(code)
    return Models(texts if is_list else texts[0], declared, tuple(captured))


def check_calls(code: Sequence[Code], keys: Sequence[str]) -> None:
    """Imports each function, and refuses one that does not take these keys."""
    library = Library(code)
    for entry in code:
        try:
            signature = inspect.signature(library.load(entry.digest))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"model: {entry.name} cannot be loaded: {type(error).__name__}: {error}"
            ) from None
        takes = list(signature.parameters.values())
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes):
            names = [parameter.name for parameter in takes]
            for key in keys:
                if key not in names:
                    hint = suggestion(key, names[1:]) if set(names[1:]) - set(keys) else ""
                    raise InputError(f"{entry.name} takes no argument {key}. {hint}".rstrip())
        try:
            signature.bind(None, **dict.fromkeys(keys))
        except TypeError as error:
            call = ", ".join(["rng", *(f"{key}=…" for key in keys)])
            raise InputError(f"{entry.name} cannot be called with ({call}): {error}.") from None


def read_keys(text: dict[str, Any]) -> tuple[dict[str, list[Any]], dict[str, list[Entry]]]:
    """The keys that hold only numbers, with those in order, and the others with their entries."""
    numbers, declared = {}, {}
    for key, value in text.items():
        if not key.isidentifier() or key.startswith("_") or key in _TAKEN:
            raise InputError(f"{shown(key)} cannot be the name of a key. Choose another.")
        _require_finite(value, key)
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


def expand(key: str, declared: Sequence[Entry]) -> list[Variant]:
    tables = [
        [
            dict(zip(e.choices, values, strict=True))
            for values in itertools.product(*e.choices.values())
        ]
        for e in declared
    ]
    given = [table.pop(_VALUE, {}) for own in tables for table in own]
    variants = labelled(key, list(zip(declared, tables, strict=True)))
    return [Choice(v.label, v.part, v.parameters, g) for v, g in zip(variants, given, strict=True)]


def _entry(key: str, value: Any, where: str) -> Entry:
    if not isinstance(value, dict):
        text = value if isinstance(value, str) else shown(value)
        text = f"#{digest(value)[:8]}" if text.endswith("...") and text != value else text
        check_label(text, where)
        return Entry(where, _kind(text), None, {_VALUE: [value]}, False)
    table = dict(value)
    label, kind = table.pop("label", None), table.pop("kind", key)
    check_label(label, where)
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
    return Entry(where, _kind(kind), label, choices | {_VALUE: [head]}, has_list)


@cache
def _kind(kind: str) -> type[Part]:
    """A part that has nothing but its kind, since there is nothing to validate."""
    return type("Free", (Part,), {"kind": kind, "__module__": __name__})


def _require_finite(value: Any, where: str) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{where} must be a finite number, not {shown(value)}.")
    if isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            _require_finite(entry, where)

"""Finds the functions that a declaration names as its model."""

import inspect
import os
import re
from annotationlib import Format
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from typing import Any, NamedTuple

from invstore.declaration.code import NAME, Code
from invstore.declaration.finder import Finder
from invstore.declaration.free_keys import free_part
from invstore.declaration.library import Library
from invstore.declaration.records import FUNCTION
from invstore.declaration.values import entries, plain, require_known
from invstore.declaration.variants import Entry, check_label
from invstore.errors import InputError, suggestion


class Models(NamedTuple):
    text: Any  # As declared, with a name in place of each function.
    entries: list[Entry]
    code: tuple[Code, ...]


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
        with _at(where):
            own_version = plain(table.get("version", version), "version")
            code = finder.find(table["kind"], table.get("code"), own_version)
        table |= {"kind": code.name} | ({"code": code.address} if code.is_pinned else {})
        texts.append(table if len(table) > 1 else code.name)
        choices = {"code": [code.digest]}
        declared.append(Entry(where, free_part(code.name), table.get("label"), choices, False))
        captured.append(code)
    return Models(texts if is_list else texts[0], declared, tuple(captured))


class Functions:
    """Finds the functions, and any other objects, that stand among the values of keys."""

    def __init__(self, finder: Finder) -> None:
        self._finder, self.code = finder, list[Code]()

    def read(self, value: Any, where: str) -> tuple[Any, Any]:
        """The value as a declaration spells it, and with the hash of each function in it."""
        return self._named(plain(value, where, lambda own, _: _Object(own)), where)

    def _named(self, value: Any, where: str) -> tuple[Any, Any]:
        if isinstance(value, list) and not {dict, list, _Object}.isdisjoint(map(type, value)):
            pairs = [self._named(*entry) for entry in entries(value, where)]
            return [text for text, _ in pairs], [hashed for _, hashed in pairs]
        table = {FUNCTION: value} if isinstance(value, _Object) else value
        if not isinstance(table, dict):
            return value, value
        target = table.get(FUNCTION)
        is_named = isinstance(target, str) and ("code" in table or re.fullmatch(NAME, target))
        if (is_named or isinstance(target, _Object)) and table.keys() <= {
            FUNCTION,
            "code",
            "label",
        }:
            with _at(where):
                code = self._finder.find_value(getattr(target, "itself", target), table.get("code"))
            self.code.append(code)
            if isinstance(value, _Object) and (label := value.label):
                table["label"] = label
            text = (
                table | {FUNCTION: code.name} | ({"code": code.address} if code.is_pinned else {})
            )
            return text, text | {"code": code.digest}
        both = {key: self._named(entry, f"{where}.{key}") for key, entry in table.items()}
        return {key: own[0] for key, own in both.items()}, {
            key: own[1] for key, own in both.items()
        }


@dataclass(frozen=True)
class _Object:
    itself: Any

    @property
    def label(self) -> str | None:
        """A path or a dataclass shows what it is."""
        own = self.itself
        is_telling = isinstance(own, os.PathLike) or (
            is_dataclass(own) and not isinstance(own, type)
        )
        text = str(own) if is_telling else ""
        return text if 0 < len(text) <= 60 and text.isprintable() and " at 0x" not in text else None


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def check_calls(models: Sequence[Code], values: Sequence[Code], keys: Sequence[str]) -> None:
    """Imports each function, and refuses a model that does not take these keys."""
    library = Library([*models, *values])
    for entry in (*models, *values):
        try:
            function = library.load(entry.digest)
            if entry not in models:
                continue
            signature = inspect.signature(function, annotation_format=Format.STRING)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"{entry.name} cannot be loaded: {cause}") from None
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

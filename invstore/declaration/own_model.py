"""Finds the functions that a declaration names as its model."""

import inspect
from annotationlib import Format
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from invstore.declaration.code import Code, Finder
from invstore.declaration.free_keys import free_part
from invstore.declaration.library import Library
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
        try:
            code = finder.find(table, plain(table.get("version", version), "version"))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        table |= {"kind": code.name} | ({"code": code.digest} if code.pickled else {})
        texts.append(table if len(table) > 1 else code.name)
        choices = {"code": [code.digest]}
        declared.append(Entry(where, free_part(code.name), table.get("label"), choices, False))
        captured.append(code)
    return Models(texts if is_list else texts[0], declared, tuple(captured))


def check_calls(code: Sequence[Code], keys: Sequence[str]) -> None:
    """Imports each function, and refuses one that does not take these keys."""
    library = Library(code)
    for entry in code:
        try:
            function = library.load(entry.digest)
            signature = inspect.signature(function, annotation_format=Format.STRING)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"model: {entry.name} cannot be loaded: {cause}") from None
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

"""A module runs as its file says. So one that has been changed since its import is refused."""

import ast
import random
import re
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from invstore.declaration.code import Code
from invstore.declaration.library import Library
from invstore.declaration.objects import Survey
from invstore.errors import InputError

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_EMPTY = {Survey(value).digest for value in list[Any]([{}, [], set(), None, 0])}

# The imported values that once agreed with their files. If they no longer do, the file was edited.
_agreed: dict[tuple[str, str], tuple[object, str]] = {}


def refuse_assigned(code: Code) -> None:
    for name, module in code.modules.items():
        live = sys.modules.get(name)
        file = getattr(live, "__file__", None)
        if not (live and file and module.source and Path(file).absolute() == Path(module.path)):
            continue
        here, saved = _hashes(live), _saved(code, name)
        now = {
            key: (id(live.__spec__), own) for key, own in here.items()
        }  # A reload has a new one.
        _agreed.update({(file, key): now[key] for key in here if saved.get(key) == here[key]})
        changed = [key for key in saved if key in here and _agreed.get((file, key)) != now[key]]
        # A value that no two imports share, such as the time, shows nothing.
        again = _saved(code, name) if changed else {}
        for key in changed:
            is_cache = saved[key] in _EMPTY and _is_filled(key, module.source, code.name)
            if again.get(key) == saved[key] and not is_cache:
                raise InputError(
                    f"{name}.{key} is not what {file} sets it to, and a run takes the file as "
                    f"it is saved. Make {key} a key of the declaration. If you have edited the "
                    "file, reload the module."
                )


def _saved(code: Code, name: str) -> dict[str, str]:
    """The hashes of a fresh copy's values. One that cannot be imported is refused elsewhere."""
    with suppress(Exception, SystemExit), Library([code]).active():
        __import__(name)
        return _hashes(sys.modules[name])
    return {}


def _hashes(module: ModuleType) -> dict[str, str]:
    values: dict[str, Any] = dict(vars(module))
    for name, value in vars(module).items():
        if isinstance(value, type) and value.__module__ == module.__name__:
            members = {k: v for k, v in vars(value).items() if not k.startswith("model_")}
            values |= {f"{name}.{k}": v for k, v in members.items() if not k.startswith("_")}
    hashes = {}
    for name, value in values.items():
        if not (name.startswith("__") or isinstance(value, _GENERATORS)):
            with suppress(Exception):
                hashes[name] = Survey(value).digest
    return hashes


def _is_filled(name: str, source: str, target: str) -> bool:
    """Whether a function that the target reaches fills it, as it would a cache."""
    kinds = ast.FunctionDef | ast.ClassDef
    texts = {own.name: ast.unparse(own) for own in ast.parse(source).body if isinstance(own, kinds)}
    start = target.partition(":")[2].partition(".")[0]
    reached = [start] if start in texts else list(texts)
    for own in reached:
        reached += sorted(texts.keys() & set(re.findall(r"\w+", texts[own])) - {*reached})
    name = re.escape(name)
    fills = rf"global .*\b{name}\b|\b{name}(\[.*\] =(?!=)|\.(add|append|setdefault)\()"
    return any(re.search(fills, texts[own]) for own in reached)

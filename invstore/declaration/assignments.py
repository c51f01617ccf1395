"""A module runs as its file says. So one that has been changed since its import is refused."""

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

_DATA = (bool, int, float, str, tuple, list, dict, np.ndarray)
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_EMPTY = {Survey(kind()).digest for kind in (dict, list, set)}

# The imported values that once agreed with their files. If they no longer do, the file was edited.
_agreed: set[tuple[str, str, str]] = set()


def refuse_assigned(code: Code) -> None:
    for name, module in code.modules.items():
        live = sys.modules.get(name)
        file = getattr(live, "__file__", None)
        if not (live and file and module.source and Path(file).absolute() == Path(module.path)):
            continue
        here, saved = _hashes(live), _saved(code, name)
        _agreed.update((file, key, own) for key, own in here.items() if saved.get(key) == own)
        changed = [key for key in saved if key in here and (file, key, here[key]) not in _agreed]
        # A value that no two imports share, such as the time, shows nothing.
        again = _saved(code, name) if changed else {}
        for key in changed:
            is_cache = saved[key] in _EMPTY and _is_filled(key, module.source)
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
            members = {k: v for k, v in vars(value).items() if isinstance(v, _DATA)}
            values |= {f"{name}.{k}": v for k, v in members.items() if not k.startswith("_")}
    hashes = {}
    for name, value in values.items():
        if not (name.startswith("__") or isinstance(value, _GENERATORS)):
            with suppress(Exception):
                hashes[name] = Survey(value).digest
    return hashes


def _is_filled(name: str, source: str) -> bool:
    """Whether the module itself adds to it, as to a cache."""
    name = re.escape(name)
    return bool(re.search(rf"\b{name}(\[.*\]\s*=(?!=)|\.(add|append|setdefault)\()", source))

"""Code that has no module to import it from: a notebook's, a script's, or a closure."""

import dataclasses
import dis
import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from invstore.declaration.bytecode import definition, globals_of
from invstore.declaration.modules import essence, imports, is_in_library
from invstore.declaration.values import digest

# What Python and its libraries keep on a class for themselves.
_BOOKKEEPING = ("__", "_abc_")


def importable_name(target: Any) -> str | None:
    """The object's name as module:object, if importing that gives this very object."""
    module, name = getattr(target, "__module__", None), getattr(target, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)) or module == "__main__":
        return None
    found: Any = sys.modules.get(module)
    for step in name.split("."):
        found = getattr(found, step, None)
    return f"{module}:{name}" if found is target else None


def bound_values(target: Any) -> list[Any]:
    """What makes it another model than its siblings, and no other version of one."""
    if isinstance(target, functools.partial):
        return [*target.args, *sorted(target.keywords.items()), *bound_values(target.func)]
    if not isinstance(target, FunctionType):
        return [] if isinstance(target, type) else [getattr(target, "__self__", target)]
    values = [cell.cell_contents for cell in target.__closure__ or ()]
    return [target] if target.__name__ == "<lambda>" else values


# Stored pickles call these two by name.
def _global_generator() -> Any:
    """Each of SciPy's distributions holds it. Its state is no part of anyone's code."""
    return np.random.random.__self__  # type: ignore[attr-defined]


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class Survey:
    """Hashes an object with every function and value that it reaches, as they are now.

    It stops at what can be imported, and notes those `modules`. A function counts by its
    syntax tree, which is the same under every Python, or by its instructions if its text has gone.
    """

    def __init__(self, target: Any) -> None:
        self.modules = set[str]()
        self.texts: list[str] = []
        self._open: list[int] = []
        self._code: dict[Any, int] = {}
        self.digest = digest(self._describe(target))

    def _describe(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, complex, str, bytes, type(...)):
            return ascii(value)
        if value is _global_generator():
            return "NumPy's global generator"
        if isinstance(value, type(os.environ)):
            return "the environment"
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return ["module", value.__name__]
        if name := importable_name(value):
            self.modules.add(value.__module__)
            return ["imported", name]
        if id(value) in self._open:
            return ["cycle", self._open.index(id(value))]
        if isinstance(value, FunctionType | type):
            if value in self._code:
                return ["again", self._code[value]]
            self._code[value] = len(self._code)
        self._open.append(id(value))
        parts = [self._describe(part) for part in self._parts(value)]
        self._open.pop()
        return digest([type(value).__name__, sorted(parts, key=str) if _is_set(value) else parts])

    def _parts(self, value: Any) -> Iterator[Any]:
        if type(value) in (list, tuple) or _is_set(value):
            yield from value
        elif type(value) is dict:
            if _is_environment(value):
                raise ValueError("it would store a copy of the environment, with its passwords")
            yield from value.items()
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            yield from (str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, CodeType):
            yield from self._instructions(value)
        elif isinstance(value, FunctionType):
            used = list(globals_of(value))
            self.modules |= {module.__name__ for _, values in used for module in values[1:]}
            yield dict(sorted({name: values[0] for name, values in used}.items()))
            yield [cell.cell_contents for cell in value.__closure__ or ()]
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))
        elif isinstance(value, type):
            yield from (value.__name__, value.__bases__, repr(getattr(value, "model_fields", "")))
            fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
            for own in fields:
                is_made = own.default_factory is not dataclasses.MISSING
                yield own.name, own.init, own.default_factory if is_made else None
            for name, member in list(vars(value).items()):  # Describing one may add another.
                is_method = isinstance(member, FunctionType) and name != "__annotate_func__"
                if (
                    is_method
                    and name.startswith("__")
                    and fields
                    and inspect.unwrap(member).__code__.co_filename == "<string>"
                ):
                    continue  # Each version of Python writes a dataclass's methods in its own way.
                if is_method or not name.startswith(_BOOKKEEPING):
                    yield name, member
        elif isinstance(value, property):
            yield value.fget
        elif hasattr(value, "__wrapped__"):  # A static method, or a cached or compiled function.
            yield value.__wrapped__
        else:
            yield from _reduced(value)

    def _instructions(self, code: CodeType) -> Iterator[Any]:
        if code.co_filename.startswith("<frozen") or is_in_library(Path(code.co_filename)):
            yield code.co_qualname
            return
        if found := definition(code):
            self.texts.append(found[1])
            self.modules |= set(imports(found[0], ""))
            yield digest(essence(found[0]))
            return
        yield code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.modules.add(step.argval)
            elif step.opname == "IMPORT_FROM":
                self.modules |= {f"{module}.{step.argval}" for module in code.co_names}
            yield step.opname, step.argval


def _is_environment(table: dict[Any, Any]) -> bool:
    same = (isinstance(own := table.get(name), str) and own == v for name, v in os.environ.items())
    return 2 * len(table) > len(os.environ) and 2 * sum(same) > len(os.environ)


def _is_set(value: Any) -> bool:
    return type(value) in (set, frozenset)


def _reduced(value: Any) -> list[Any]:
    """What a pickle of the value would hold. For some built-in types, only their type counts."""
    special = cloudpickle.Pickler.dispatch_table.get(type(value))
    try:
        recipe = special(value) if special else value.__reduce_ex__(4)
    except TypeError:
        return []
    if isinstance(recipe, str):
        return [recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]

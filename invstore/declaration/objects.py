"""Code that has no module to import it from: a notebook's, a script's, or a closure."""

import dis
import functools
import hashlib
import io
import sys
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from invstore.declaration.bytecode import PYTHON, globals_of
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


def pickled_by_value(target: Any) -> tuple[bytes, str | None]:
    """The pickle, and this Python if it holds bytecode, which would crash any other."""
    file = io.BytesIO()
    _Pickler(file).dump(target)
    content = file.getvalue()
    return content, PYTHON if b"CodeType" in content else None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if value is _global_generator():
            return _global_generator, ()
        # A function under `functools.cache` would go by its name, which no worker knows.
        if isinstance(value, functools._lru_cache_wrapper) and not importable_name(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, ForwardRef):  # It would take all of its notebook along.
            return ForwardRef, (value.__forward_arg__,)
        if isinstance(value, FunctionType) and not importable_name(value):
            value = _resolved(value)
        recipe = super().reducer_override(value)
        # Cloudpickle drops a class's annotations, from which a subclass takes its parameters.
        is_sent = isinstance(value, type) and recipe is not NotImplemented
        if is_sent and vars(value).get("__annotate_func__"):
            members, _ = recipe[2]
            members["__annotations__"] = get_annotations(value, format=Format.FORWARDREF)
        return recipe


def _resolved(function: FunctionType) -> FunctionType:
    """The function with its lazy imports done, and annotations as text if they cannot travel."""
    list(globals_of(function))
    try:
        cloudpickle.dumps(function.__annotations__)
    except Exception:  # Such as for a name that is imported under TYPE_CHECKING.
        twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
        for name in "__name__", "__qualname__", "__module__", "__doc__", "__dict__":
            setattr(twin, name, getattr(function, name))
        twin.__defaults__, twin.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        twin.__annotations__ = get_annotations(function, format=Format.STRING)
        return twin
    return function


# Stored pickles call these two by name.
def _global_generator() -> Any:
    """Each of SciPy's distributions holds it. Its state is no part of anyone's code."""
    return np.random.random.__self__  # type: ignore[attr-defined]


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class Survey:
    """Hashes an object with every function and value that it reaches, as they are now.

    It stops at what can be imported, and notes those `modules`. A function counts by its
    instructions, since its text may be gone or may have changed since it was run.
    """

    def __init__(self, target: Any) -> None:
        self.modules = set[str]()
        self._open: list[int] = []
        self._code: dict[Any, int] = {}
        self.digest = digest(self._describe(target))

    def _describe(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, complex, str, bytes, type(...)):
            return ascii(value)
        if value is _global_generator():
            return "NumPy's global generator"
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
            yield from value.items()
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            yield from (str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, CodeType):
            yield from self._instructions(value)
        elif isinstance(value, FunctionType):
            used = list(globals_of(value))
            self.modules |= {module.__name__ for _, values in used for module in values[1:]}
            yield {name: values[0] for name, values in used}
            yield [cell.cell_contents for cell in value.__closure__ or ()]
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))
        elif isinstance(value, type):
            yield from (value.__name__, value.__bases__, repr(getattr(value, "model_fields", "")))
            for name, member in list(vars(value).items()):  # Describing one may add another.
                is_method = isinstance(member, FunctionType) and name != "__annotate_func__"
                if is_method or not name.startswith(_BOOKKEEPING):
                    yield name, member
        elif isinstance(value, property):
            yield value.fget
        elif hasattr(value, "__wrapped__"):  # A static method, or a cached or compiled function.
            yield value.__wrapped__
        else:
            yield from _reduced(value)

    def _instructions(self, code: CodeType) -> Iterator[Any]:
        yield code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.modules.add(step.argval)
            elif step.opname == "IMPORT_FROM":
                self.modules |= {f"{module}.{step.argval}" for module in code.co_names}
            yield step.opname, step.argval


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

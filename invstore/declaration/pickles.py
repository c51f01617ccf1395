"""Pickles code that has no module to import it from, for a worker and for the catalog."""

import functools
import io
import os
from annotationlib import Format, ForwardRef, get_annotations
from types import FunctionType
from typing import Any

import cloudpickle

from invstore.declaration.bytecode import PYTHON, globals_of
from invstore.declaration.objects import _cached, _global_generator, importable_name


def pickled_by_value(target: Any) -> tuple[bytes, str | None]:
    """The pickle, and this Python if it holds bytecode, which would crash any other."""
    file = io.BytesIO()
    _Pickler(file).dump(target)
    content = file.getvalue()
    return content, PYTHON if b"CodeType" in content else None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type(os.environ)):  # Never its content, which holds passwords.
            return getattr, (os, "environ" if value is os.environ else "environb")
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

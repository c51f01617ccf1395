"""What is read from a function's instructions: the globals that it uses, and its Python."""

import dis
import pickletools
import re
import sys
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from types import CodeType, FunctionType, ModuleType
from typing import Any

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

# The instruction RESUME, with which each function begins. In 3.15 a cache follows it.
_RESUME = {b"\x97\0": "3.11 or 3.12", b"\x95\0": "3.13", b"\x80\0\0\0": "3.15", b"\x80\0": "3.14"}


def python_of(content: bytes) -> str | None:
    """The Python whose bytecode a pickle of invstore 0.1 holds, read without loading it."""
    values = (value for _, value, _ in pickletools.genops(content))
    for value in dropwhile(lambda value: value != "CodeType", values):
        if isinstance(value, bytes):
            start = re.match(b"(?s)(?:..)*?(%b)" % b"|".join(_RESUME), value)
            return _RESUME[start[1]] if start else "of an unknown version"
    return None


def globals_of(function: FunctionType) -> Iterator[tuple[str, list[Any]]]:
    """Each global that the function reads: its name, its value, and the submodules read from that.

    They are looked up as a call would, which carries out a `lazy import`.
    """
    for name, *attributes in _paths(function.__code__):
        if name in function.__globals__:
            values = [eval(name, function.__globals__)]
            for attribute in attributes:
                is_package = isinstance(values[-1], ModuleType) and hasattr(values[-1], "__path__")
                inner = getattr(values[-1], attribute, None) if is_package else None
                if not isinstance(inner, ModuleType):
                    break
                values.append(inner)
            yield name, values


def _paths(code: CodeType) -> Iterator[list[str]]:
    """Each dotted name that starts at a global."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps, 1):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            attributes = takewhile(lambda later: later.opname == "LOAD_ATTR", steps[place:])
            yield [step.argval, *(attribute.argval for attribute in attributes)]
        elif isinstance(step.argval, CodeType):
            yield from _paths(step.argval)

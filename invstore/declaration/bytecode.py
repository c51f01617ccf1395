"""What is read from a function's instructions: its globals, its text and its Python."""

import __future__

import ast
import dis
import linecache
import pickletools
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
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
            is_typed = name.isidentifier()  # Unlike those that pytest adds.
            values = [eval(name, function.__globals__) if is_typed else function.__globals__[name]]
            for attribute in attributes:
                is_package = isinstance(values[-1], ModuleType) and hasattr(values[-1], "__path__")
                inner = getattr(values[-1], attribute, None) if is_package else None
                if not isinstance(inner, ModuleType):
                    break
                values.append(inner)
            yield name, values


def definition(code: CodeType) -> tuple[ast.AST, str] | None:
    """The function's syntax tree and text, if what Python remembers of it compiles to this code."""
    text = "".join(linecache.getlines(code.co_filename))
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | code.co_flags & __future__.annotations.compiler_flag
    for statement, compiled in _compiled(text, flags):
        if code in compiled:
            nodes = [node for node in ast.walk(statement) if _defines(node, code)]
            if len(nodes) == 1:
                return nodes[0], textwrap.dedent(
                    ast.get_source_segment(text, nodes[0], padded=True) or ""
                )
    return None


@lru_cache(16)
def _compiled(text: str, flags: int) -> list[tuple[ast.AST, list[CodeType]]]:
    """As a whole, and statement by statement as a notebook does, with all the code in each."""

    def within(code: CodeType) -> list[CodeType]:
        return [
            code,
            *(c for own in code.co_consts if isinstance(own, CodeType) for c in within(own)),
        ]

    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
        trees = [tree, *(ast.Module([statement], []) for statement in tree.body)]
        return [(own, within(compile(own, "", "exec", flags, dont_inherit=True))) for own in trees]
    return []


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(own.lineno for own in node.decorator_list)])
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    if not (isinstance(node, ast.Lambda) and code.co_name == "<lambda>"):
        return False
    body = node.body
    return (
        body.lineno,
        body.end_lineno,
        body.col_offset,
        body.end_col_offset,
    ) in code.co_positions()


def _paths(code: CodeType) -> Iterator[list[str]]:
    """Each dotted name that starts at a global."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps, 1):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            attributes = takewhile(lambda later: later.opname == "LOAD_ATTR", steps[place:])
            yield [step.argval, *(attribute.argval for attribute in attributes)]
        elif isinstance(step.argval, CodeType):
            yield from _paths(step.argval)

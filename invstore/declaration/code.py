"""A user's own function or class, captured with all that it needs to run anywhere.

What was captured is both what is hashed and what runs (see `library`), so a file that is edited
after its import, or during a run, cannot put one version's numbers under another's hash.
"""

import base64
import functools
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from invstore.declaration.bytecode import PYTHON, python_of
from invstore.declaration.modules import Module, gather
from invstore.declaration.objects import Survey, importable_name, pickled_by_value
from invstore.declaration.values import digest
from invstore.errors import InputError

NAME = r"[^\W\d]\w*(\.\w+)*:[^\W\d][\w.]*"


class MissingModuleError(InputError):
    """The module of a name such as package.module:function is nowhere to be found."""


class Code(NamedTuple):
    name: str  # As package.module:object.
    digest: str  # Changes with what the code does, and not with comments or docstrings.
    modules: dict[str, Module]
    folders: list[str]  # Where it was looked for.
    pickled: str | None  # The object itself in Base64, if it cannot be imported by its name.
    python: str | None = None  # The only version that can load that, if it holds bytecode.

    @property
    def obstacle(self) -> str | None:
        """Why this process must not load it."""
        if self.python in (None, PYTHON):
            return None
        return f"{self.name} was saved by Python {self.python}, and cannot run under {PYTHON}"

    def encode(self) -> bytes:
        return json.dumps(self).encode()

    @classmethod
    def decode(cls, content: bytes) -> Code:
        name, own_digest, modules, folders, pickled, *recorded = json.loads(content)
        python = recorded[0] if recorded else pickled and python_of(base64.b64decode(pickled))
        modules = {key: Module(*module) for key, module in modules.items()}
        return cls(name, own_digest, modules, folders, pickled, python)


def capture(
    target: str | Callable[..., Any], folders: Sequence[str] = (), version: Any = None
) -> Code:
    """The code of a function or a class, given as itself or as "package.module:name".

    Its digest covers the syntax tree of its module and of the uninstalled modules that this
    imports, and the `version`, by which users mark a change anywhere else. A name is looked for
    in the folders, then on `sys.path`. Nothing is imported.
    """
    if isinstance(target, str):
        return _by_name(target, list(folders), version)
    if name := importable_name(target):
        return _by_name(name, _roots([target.__module__]), version)
    return _by_value(target, version)


def _by_name(name: str, folders: list[str], version: Any) -> Code:
    if not re.fullmatch(NAME, name):
        raise InputError(f'"{name}" is not of the form package.module:name.')
    module = name.partition(":")[0]
    modules = gather([module], [str(Path(folder).absolute()) for folder in folders])
    if module not in modules and module.endswith(".py"):
        raise InputError(f"a module is named without .py: write {name.replace('.py:', ':')}.")
    if module not in modules:
        raise MissingModuleError(
            f"there is no module {module} of your own beside the declaration, in the working "
            "folder or on Python's path."
        )
    return Code(name, digest([name, _digests(modules), version]), modules, folders, None)


def _by_value(target: Callable[..., Any], version: Any) -> Code:
    named: Any = target
    while isinstance(named, functools.partial):
        named = named.func
    named = named if hasattr(named, "__qualname__") else type(named)
    name = f"{named.__module__}:{named.__name__}"
    try:
        pickled, python = pickled_by_value(target)
        survey = Survey(target)
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to a worker: {error}. Create that object inside the function."
        ) from None
    modules = gather([], _roots(survey.modules), also=survey.modules)
    own_digest = digest([survey.digest, _digests(modules), version])
    return Code(name, own_digest, modules, [], base64.b64encode(pickled).decode(), python)


def _digests(modules: dict[str, Module]) -> dict[str, str]:
    return {name: module.digest for name, module in modules.items()}


def _roots(names: Sequence[str] | set[str]) -> list[str]:
    """The folders from which these modules were imported."""
    roots: list[str] = []
    for name in sorted(names):
        if file := getattr(sys.modules.get(name), "__file__", None):
            depth = name.count(".") + (Path(file).stem == "__init__")
            roots += map(str, Path(file).absolute().parents[depth : depth + 1])
    return list(dict.fromkeys(roots))


def _unstored(key: str) -> bytes:
    raise InputError(f"only a store has the code {key}. Give the class itself.")


class Finder(NamedTuple):
    """Where to look for code: in folders, in a store by its hash, and in an earlier revision."""

    folders: Sequence[str] = (".",)
    stored: Callable[[str], bytes] = _unstored
    earlier: Sequence[Code] = ()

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

"""A user's own function or class, captured with all that it needs to run anywhere.

What was captured is both what is hashed and what runs (see `library`), so a file that is edited
after its import, or during a run, cannot put one version's numbers under another's hash.
"""

import base64
import functools
import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from invstore.declaration.bytecode import PYTHON, python_of
from invstore.declaration.modules import Module, gather
from invstore.declaration.objects import Survey, bound_values, importable_name
from invstore.declaration.pickles import pickled_by_value
from invstore.declaration.values import digest
from invstore.errors import InputError

NAME = r"[^\W\d]\w*(\.\w+)*:[^\W\d][\w.]*"


class MissingModuleError(InputError):
    """The module of a name such as package.module:function is nowhere to be found."""


class Code(NamedTuple):
    name: str  # As package.module:object.
    # The key to which its cells belong. That is its `base`, until its numbers change behind its
    # text, or its cells are kept across an edit.
    digest: str
    modules: dict[str, Module]
    folders: list[str]  # Where to look for it again: from the store's folder, or absolute.
    pickled: str | None  # The object itself in Base64, if it cannot be imported by its name.
    python: str | None = None  # The only version that can load that, if it holds bytecode.
    base: str = ""  # Changes with its text and its version, and not with comments or docstrings.
    essence: str | None = None  # What stands for the object itself in that hash.
    bound: str | None = None  # The hash of a partial's or a closure's values.
    text: str | None = None  # The source of what was pickled, as far as it is known.
    is_pinned: bool = False  # Whether a declaration mentions this very text, and no file.

    @property
    def address(self) -> str:
        """Under which a store keeps it."""
        return self.digest if self.base == self.digest else digest([self.digest, self.base])

    @property
    def obstacle(self) -> str | None:
        """Why this process must not load it."""
        if self.python in (None, PYTHON):
            return None
        return f"{self.name} was saved by Python {self.python}, and cannot run under {PYTHON}"

    def at(self, version: Any) -> Code:
        """With the version by which a user asks for new cells."""
        if self.essence is None and version is None:
            return self
        texts = {name: module.digest for name, module in self.modules.items()}
        base = digest([self.essence or self.digest, texts, version])
        return self if base == self.base else self._replace(digest=base, base=base)

    def encode(self) -> bytes:
        return json.dumps(self).encode()

    @classmethod
    def decode(cls, content: bytes) -> Code:
        name, key, modules, folders, pickled, *rest = json.loads(content)
        # Format 1 had only those five fields.
        rest = rest or [
            pickled and python_of(base64.b64decode(pickled)),
            key,
            None if pickled else name,
        ]
        modules = {own: Module(*module) for own, module in modules.items()}
        return cls(name, key, modules, folders, pickled, *rest)


def capture(target: Any, folders: Sequence[str] = (), version: Any = None) -> Code:
    """The code of a function or a class, given as itself or as "package.module:name".

    Its hash covers the syntax tree of its module and of the uninstalled modules that this imports.
    A name is looked for in the folders, then on `sys.path`. Nothing is imported.
    """
    if isinstance(target, str):
        return _by_name(target, list(folders)).at(version)
    if name := importable_name(target):
        return _by_name(name, _roots([target.__module__])).at(version)
    return _by_value(target).at(version)


def root_of(name: str, file: str) -> Path:
    """The folder from which a module with this file is imported."""
    above = Path(file).absolute().parents
    return above[min(name.count(".") + (Path(file).stem == "__init__"), len(above) - 1)]


def _by_name(name: str, folders: list[str]) -> Code:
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
    return Code(name, "", modules, folders, None, essence=name)


def _by_value(target: Any) -> Code:
    named: Any = target
    while isinstance(named, functools.partial):
        named = named.func
    named = named if hasattr(named, "__qualname__") else type(named)
    name = f"{named.__module__}:{named.__name__}"
    try:
        pickled, python = pickled_by_value(target)
        survey, bound = Survey(target), bound_values(target)
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to a worker: {error}. Create that object inside the function."
        ) from None
    return Code(
        name,
        "",
        gather([], _roots(survey.modules), also=survey.modules),
        [],
        base64.b64encode(pickled).decode(),
        python,
        essence=survey.digest,
        bound=Survey(bound).digest if bound else None,
        text="\n\n".join(survey.texts) or None,
        is_pinned=True,
    )


def _roots(names: Iterable[str]) -> list[str]:
    """The folders from which these modules were imported."""
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in sorted(names)}
    return list(dict.fromkeys(str(root_of(name, file)) for name, file in files.items() if file))

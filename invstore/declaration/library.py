"""The code and arrays that an experiment brings along, and running from them in any process."""

import base64
import importlib
import importlib.abc
import pickle
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import reduce
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from invstore.declaration import arrays
from invstore.declaration.code import Code, root_of
from invstore.declaration.modules import gather
from invstore.errors import InputError
from invstore.kinds import OwnKind


class Library(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """While it is `active`, importing a user's module gives the text that was captured.

    The process's own modules of those names are set aside meanwhile, and come back untouched.
    """

    def __init__(self, code: Iterable[Code] = (), packed: Mapping[str, bytes] = {}) -> None:
        self.code, self.packed = {entry.digest: entry for entry in code}, dict(packed)
        self._modules = {name: m for c in self.code.values() for name, m in c.modules.items()}
        self._digests = {entry.name: digest for digest, entry in self.code.items()}
        self._shipped = {name for name, m in self._modules.items() if m.source is not None}
        self._imported: dict[str, ModuleType] = {}
        self._objects: dict[str, Any] = {}

    @classmethod
    def stored(cls, attachments: Mapping[str, bytes]) -> Library:
        """The library of a revision's attachments."""
        packed = {key: content for key, content in attachments.items() if arrays.is_array(content)}
        return cls((Code.decode(attachments[key]) for key in attachments.keys() - packed), packed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (list(self.code.values()), self.packed)

    @property
    def root(self) -> Path | None:
        """The folder of the user's modules, if there is any."""
        files = (
            (name, self._modules[name].path) for name in self._modules if name in self._shipped
        )
        return next((root_of(name, file) for name, file in files if file), None)

    def load(self, digest: str) -> Any:
        """The function or class with this digest."""
        if digest not in self._objects:
            code = self.code[digest]
            if code.obstacle:
                raise InputError(
                    f"{code.obstacle}. Run the study from its notebook or script, or move the code "
                    "to a module, which any Python can run."
                )
            module, _, name = code.name.partition(":")
            with self.active():
                self._objects[digest] = (
                    pickle.loads(base64.b64decode(code.pickled))
                    if code.pickled
                    else reduce(getattr, name.split("."), importlib.import_module(module))
                )
        return self._objects[digest]

    def unpack(self, value: Any) -> Any:
        """The value with its arrays in place, as lists that all callers share."""
        return arrays.unpack(value, self._array) if self.packed else value

    def kind(self, name: str) -> OwnKind:
        """The part of this name. Its code is its version."""
        if name not in self._objects:
            digest = self._digests[name]
            self._objects[name] = OwnKind.of(name, self.load(digest), int(digest, 16))
        kind: OwnKind = self._objects[name]
        return kind

    def setting(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """A stored setting as an engine needs it: with its arrays, and its own parts loaded."""
        return dict(self.unpack(self.with_parts(stored)))

    def owners(self, table: Mapping[str, Any]) -> frozenset[str]:
        """The digests of the code that computes a stored setting: its model, or its own parts."""
        if "arguments" in table:
            return frozenset([table["model"]["code"]])
        inner = (self.owners(own) for own in table.values() if isinstance(own, Mapping))
        kind = table.get("kind")
        return frozenset([self._digests[kind]] if kind in self._digests else []).union(*inner)

    def obstacles(self) -> list[str]:
        """Why this process cannot run what was captured: its Python, or its installed modules."""
        names = sorted(self._modules.keys() - self._shipped)
        folders = [folder for code in self.code.values() for folder in code.folders]
        here = {name: module.digest for name, module in gather(names, folders).items()}
        stale = [f"it has another {n}" for n in names if here.get(n) != self._modules[n].digest]
        return stale + [code.obstacle for code in self.code.values() if code.obstacle]

    @contextmanager
    def active(self) -> Iterator[None]:
        with _STAGE.turn_of(self) if self._shipped else ExitStack():
            yield

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name not in self._shipped:
            return None
        module = self._modules[name]
        spec = ModuleSpec(name, self, origin=module.path or None)
        spec.has_location, spec.submodule_search_locations = bool(module.path), module.folders
        return spec

    def exec_module(self, module: ModuleType) -> None:
        path, _, source, _ = self._modules[module.__name__]
        exec(compile(source or "", path, "exec", dont_inherit=True), vars(module))

    def get_source(self, name: str) -> str | None:
        """Gives tracebacks their lines on a worker that lacks the file."""
        return self._modules[name].source

    def with_parts(self, table: Mapping[str, Any]) -> dict[str, Any]:
        """The table with an `OwnKind` for the name of each own part."""
        inner = {k: self.with_parts(v) for k, v in table.items() if isinstance(v, Mapping)}
        # A user's model is a function, which its own engine loads by its `code`.
        is_part = table.get("kind") in self._digests and "code" not in table
        return {**table, **inner, **({"kind": self.kind(table["kind"])} if is_part else {})}

    def _array(self, key: str) -> Any:
        if key not in self._objects:
            self._objects[key] = arrays.decode(self.packed[key])
        return self._objects[key]

    @contextmanager
    def _swapped_in(self) -> Iterator[None]:
        aside = self._take_modules()
        sys.modules.update(self._imported)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._imported = self._take_modules()
            sys.modules.update(aside)

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._shipped if name in sys.modules}


class _Stage:
    """A process has one table of modules. So threads share a library, and libraries take turns."""

    def __init__(self) -> None:
        self._changed, self._swap = threading.Condition(), ExitStack()
        self._library: Library | None = None
        self._threads: list[int] = []

    @contextmanager
    def turn_of(self, library: Library) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            if thread in self._threads and library is not self._library:
                raise InputError(
                    'it starts a study when imported. Put that under if __name__ == "__main__".'
                )
            self._changed.wait_for(lambda: not self._threads or library is self._library)
            if not self._threads:
                self._library = library
                self._swap.enter_context(library._swapped_in())
            self._threads.append(thread)
        try:
            yield
        finally:
            with self._changed:
                self._threads.remove(thread)
                if not self._threads:
                    self._library = None
                    self._swap.close()
                    self._changed.notify_all()


_STAGE = _Stage()

"""Decides which code a declaration means: that in a file, or that which a store holds."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from invstore.declaration.assignments import refuse_assigned
from invstore.declaration.code import Code, MissingModuleError, capture, root_of
from invstore.declaration.modules import is_library
from invstore.declaration.objects import importable_name
from invstore.declaration.reading import seen_from
from invstore.errors import InputError

_log = logging.getLogger("invstore")


class Stored(str):
    """A name such as module:function from a stored declaration, which remembers its code."""

    code: Code
    is_fixed: bool  # Whether it means that very code, and not what its file has become.


def with_code(value: Any, code: Mapping[str, Code], is_fixed: bool) -> Any:
    """A stored declaration in which each name of this code is `Stored`."""
    if isinstance(value, dict):
        return {key: with_code(entry, code, is_fixed) for key, entry in value.items()}
    if isinstance(value, list):
        return [with_code(entry, code, is_fixed) for entry in value]
    if isinstance(value, str) and value in code:
        value = Stored(value)
        value.code, value.is_fixed = code[value], is_fixed
    return value


def _unstored(_: str) -> None:
    return None


class Finder(NamedTuple):
    """Where to look for code: in folders, in a store by its hash, and in an earlier revision."""

    fetch: Callable[[str], bytes | None] = _unstored
    home: Path = Path()  # The store's folder.
    earlier: Sequence[Code] = ()
    keys: Mapping[str, str] = {}  # For a `base`, the key that its cells are to have.
    folders: Sequence[str] = (".",)

    def stored(self, address: str) -> bytes:
        if (content := self.fetch(str(address))) is None:
            raise InputError(
                f"it mentions an array or a function by the hash {address}, which this store "
                "lacks. Give the array or the function itself."
            )
        return content

    def find(self, target: Any, pin: str | None, version: Any = None) -> Code:
        """The code at the pin. Or else as it is now, or as it was stored if out of reach."""
        earlier = next((c for c in self.earlier if not c.pickled and c.name == target), None)
        if pin:
            code = Code.decode(self.stored(pin)).at(version)._replace(is_pinned=True)
        elif isinstance(target, Stored):
            code, then = self._again(target.code, version), target.code.at(version)
            if target.is_fixed:
                code = then._replace(is_pinned=then.base != code.base)
        elif isinstance(target, str) and earlier:
            code = self._again(earlier, version)
        else:
            code = capture(target, self.folders, version)
            if not isinstance(target, str):
                refuse_assigned(code)
            # From the store's folder first, so that a copy of a project runs its own files.
            folders = [Path(folder).resolve() for folder in code.folders]
            both = [*(seen_from(self.home, folder) for folder in folders), *map(str, folders)]
            code = code._replace(folders=list(dict.fromkeys(both)))
        return code._replace(digest=self.keys.get(code.base, code.digest))

    def find_value(self, target: Any, pin: str | None) -> Code:
        """As `find`, but a library's function is known by its name alone."""
        name = target if isinstance(target, str) else importable_name(target)
        if name and not pin and is_library(name.partition(":")[0]):
            return Code(str(name), "", {}, [], None, essence=str(name)).at(None)
        return self.find(target, pin)

    def _again(self, earlier: Code, version: Any) -> Code:
        """From where it was found before. A module of that name elsewhere is someone else's."""
        module, folders = earlier.name.partition(":")[0], [self.home / f for f in earlier.folders]
        with suppress(MissingModuleError):
            code = capture(earlier.name, list(map(str, folders)), version)
            now, then = (own.modules[module] for own in (code, earlier))
            is_here = root_of(module, now.path).resolve() in map(Path.resolve, folders)
            if is_here or now.path == then.path or now.source is None:
                return code._replace(folders=earlier.folders)
            _log.warning("The stored copy of %s runs, and not %s.", module, now.path)
        return earlier.at(version)._replace(is_pinned=False)

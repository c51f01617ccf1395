"""What a user's code reads while it runs: files by their content, libraries by their version."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import os
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

from invstore.declaration.modules import essence, is_in_library
from invstore.declaration.values import digest

# A larger file is known by its size and by so many evenly spread pieces of it.
_PIECES, _PIECE = 256, 2**20
_SYSTEM = (
    "/proc",
    "/sys",
    "/dev",
    "/etc",
    "/usr/share",
    "/usr/lib",
    str(Path(__file__).parents[1]),
)
_OPENINGS = frozenset(["open", "ctypes.dlopen", "sqlite3.connect"])
_QUOTERS = ("linecache", "tokenize")  # They read a script only to quote it in a traceback.


class Usage(NamedTuple):
    files: dict[str, str]  # By their paths as they were opened.
    scratch: set[str]  # Files that the code itself writes.
    libraries: dict[str, str]


def content_of(path: str) -> str | None:
    """The hash of a file, if it can be read. That of a module ignores its comments."""
    try:
        if not S_ISREG((status := Path(path).stat()).st_mode):
            return None
        with Path(path).open("rb") as file:
            if path.endswith(".py"):
                with suppress(SyntaxError, ValueError):
                    return digest(essence(ast.parse(file.read())))
            found = hashlib.sha256(b"%d" % status.st_size)
            for start in range(0, status.st_size, max(_PIECE, status.st_size // _PIECES)):
                file.seek(start)
                found.update(file.read(_PIECE))
    except OSError, ValueError:
        return None
    return found.hexdigest()[:32]


def version_of(library: str) -> str | None:
    """Of the library that is imported under this name, without importing it."""
    names = _distributions().get(library)
    return importlib.metadata.version(names[0]) if names else None


@lru_cache(1)
def _distributions() -> Mapping[str, list[str]]:
    return importlib.metadata.packages_distributions()


class Recorder:
    """Listens to every file that this process opens, for the rest of its life."""

    def __init__(self, known: Iterable[str]) -> None:
        """The `known` files are modules whose text is hashed already."""
        self._started, self._known = time.time(), set(known)
        self._busy = set[int]()  # The threads in which it is itself at work, and so deaf.
        self._stamps: dict[str, object] = {}
        self._named: set[str] = set()
        self._modules = set(sys.modules) - {"numpy"}
        self._news = Usage({}, set(), {})
        sys.addaudithook(self._heard)

    def name(self, texts: Iterable[str]) -> None:
        """Any of these may name a file that compiled code reads, which is not heard."""
        for text in set(texts) - self._named:
            if os.path.isfile(text):  # noqa: PTH113 - never raises.
                self._named.add(text)
                self._heard("open", (text, "r", os.O_RDONLY))

    def news(self) -> Usage:
        """What has been read, or has changed, since the last call."""
        for path in self._named:
            self._heard("open", (path, "r", os.O_RDONLY))
        news, self._news = self._news, Usage({}, set(), {})
        modules, self._modules = sys.modules.keys() - self._modules, set(sys.modules)
        for name in {name for name in modules if "." not in name} - sys.stdlib_module_names:
            if isinstance(
                version := getattr(sys.modules.get(name), "__dict__", {}).get("__version__"), str
            ):
                news.libraries[name] = version
        return news

    def _heard(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _OPENINGS or (thread := threading.get_ident()) in self._busy:
            return
        self._busy.add(thread)
        try:
            is_quoted = sys._getframe(1).f_globals.get("__name__") in _QUOTERS
            is_written = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if not is_quoted:
                self._note(os.fsdecode(arguments[0]), bool(is_written))
        except Exception:  # It may be absent, or a descriptor. An error here would fail the cell.
            pass
        finally:
            self._busy.remove(thread)

    def _note(self, path: str, is_written: bool) -> None:
        if path.endswith(".pyc"):
            path, is_written = importlib.util.source_from_cache(path), False
        if path in self._known or _is_foreign(os.path.abspath(path)):  # noqa: PTH100
            return
        status = None if is_written else Path(path).stat()
        # One that has been made since this process began is some program's output.
        if not status or (
            path not in self._stamps and self._started < status.st_mtime < time.time() + 1
        ):
            self._known.add(path)
            self._news.scratch.add(path)
        elif self._stamps.get(path) != (stamp := (status.st_mtime_ns, status.st_size)):
            self._stamps[path] = stamp
            if content := content_of(path):
                # Two contents within one block are a third, which matches neither.
                earlier = self._news.files.get(path, content)
                self._news.files[path] = content if earlier == content else f"{earlier}+"


@lru_cache(2**12)
def _is_foreign(path: str) -> bool:
    """Whether it belongs to the system or to a library, or is a program's setting or cache."""
    file, home = Path(path), Path.home()
    is_hidden = file.is_relative_to(home) and file.relative_to(home).parts[0].startswith(".")
    is_theirs = any(map(file.is_relative_to, _SYSTEM)) or (
        is_hidden and not file.is_relative_to(Path.cwd())
    )
    return is_theirs or is_in_library(file)

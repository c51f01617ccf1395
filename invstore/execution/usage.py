"""What a user's code reads while it runs: files by their content, libraries by their version."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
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
    "/usr/bin",
    "/bin",
    str(Path(__file__).parents[1]),
)
_PROJECT = "(project)/"
_EVENTS = {"open", "os.rename", "ctypes.dlopen", "sqlite3.connect", "os.system", "subprocess.Popen"}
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


def recorded(path: str, root: Path | None) -> str:
    """A path in the folder of the user's modules is kept relative to that, which may be copied."""
    is_inside = root and Path(path).is_relative_to(root)
    return _PROJECT + Path(path).relative_to(root).as_posix() if root and is_inside else path


def located(name: str, root: Path | None) -> str:
    return str(root / name.removeprefix(_PROJECT)) if root and name.startswith(_PROJECT) else name


class Recorder:
    """Listens to every file that this process opens, for the rest of its life."""

    def __init__(self, known: Iterable[str], root: Path | None) -> None:
        """The `known` files are modules whose text is hashed already."""
        self._started, self._known, self._root = time.time(), set(known), root
        self._busy = set[int]()  # The threads in which it is itself at work, and so deaf.
        self._stamps: dict[str, object] = {}
        # Files that change unheard, and whether the code itself may be what changes them.
        self._watched: dict[str, bool] = {}
        self._modules = set(sys.modules) - {"numpy"}
        self._news = Usage({}, set(), {})
        sys.addaudithook(self._heard)

    def name(self, texts: Iterable[str]) -> None:
        """Any of these may name a file that compiled code reads, which is not heard."""
        with self._deaf():
            for text in set(texts) - self._watched.keys():
                self._watch(text, is_writable=False)

    def news(self) -> Usage:
        """What has been read, or has changed, since the last call."""
        for path in list(self._watched):
            with self._deaf():
                self._read(path)
        news, self._news = self._news, Usage({}, set(), {})
        modules, self._modules = sys.modules.keys() - self._modules, set(sys.modules)
        for name in {name for name in modules if "." not in name} - sys.stdlib_module_names:
            version = getattr(sys.modules.get(name), "__dict__", {}).get("__version__")
            news.libraries.update({name: version} if isinstance(version, str) else {})
        return news

    @contextmanager
    def _deaf(self) -> Iterator[None]:
        self._busy.add(thread := threading.get_ident())
        # A file may be absent, or a descriptor. An error here would fail the cell.
        with suppress(Exception):
            yield
        self._busy.remove(thread)

    def _heard(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or threading.get_ident() in self._busy:
            return
        is_quoted = sys._getframe(1).f_globals.get("__name__") in _QUOTERS
        with self._deaf():
            if event == "open" and not is_quoted:
                self._opened(os.fsdecode(arguments[0]), arguments[2])
            elif event == "os.rename":
                self._written(os.fsdecode(arguments[1]))
            elif event != "open":  # A database, a library, or a command that may name its script.
                for text in _words(arguments[event == "subprocess.Popen"]):
                    self._watch(text, is_writable=True)

    def _opened(self, path: str, flags: int) -> None:
        if path.endswith(".pyc"):
            self._read(importlib.util.source_from_cache(path))
        elif flags & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
            self._written(path)
        elif flags & os.O_RDWR:
            self._watch(path, is_writable=True)
        else:
            self._read(path)

    def _watch(self, path: str, is_writable: bool) -> None:
        if os.path.isfile(path):  # noqa: PTH113 - never raises.
            self._watched[path] = is_writable
            self._read(path)

    def _written(self, path: str) -> None:
        if not (path in self._known or path.endswith(".pyc") or _is_foreign(path)):
            self._known.add(path)
            self._news.scratch.add(recorded(path, self._root))

    def _read(self, path: str) -> None:
        if path in self._known or _is_foreign(path):
            return
        status, before = Path(path).stat(), self._stamps.get(path)
        self._stamps[path] = stamp = status.st_mtime_ns, status.st_size
        # One that has been made since this process began is some program's output.
        is_fresh = self._started < status.st_mtime < time.time() + 1
        if is_fresh and (not before or self._watched.get(path)):
            self._written(path)
        elif stamp != before and (content := content_of(path)):
            # Two contents within one block are a third, which matches neither.
            earlier = self._news.files.get(name := recorded(path, self._root), content)
            self._news.files[name] = content if earlier == content else f"{earlier}+"


def _words(command: Any) -> list[str]:
    entries = map(os.fsdecode, command if isinstance(command, list | tuple) else [command])
    return [word.strip("'\"") for entry in entries for word in {entry, *entry.split()[:100]}]


@lru_cache(2**12)
def _is_foreign(path: str) -> bool:
    """Whether it belongs to the system or to a library, or is a program's setting or cache."""
    file, home = Path(os.path.abspath(path)), Path.home()  # noqa: PTH100
    is_hidden = file.is_relative_to(home) and file.relative_to(home).parts[0].startswith(".")
    is_theirs = any(map(file.is_relative_to, _SYSTEM)) or (
        is_hidden and not file.is_relative_to(Path.cwd())
    )
    return is_theirs or is_in_library(file)

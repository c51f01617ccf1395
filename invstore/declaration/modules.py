"""A user's modules as saved: found without importing them, and hashed by their syntax trees."""

import ast
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from invstore.declaration.values import digest
from invstore.errors import InputError


class Module(NamedTuple):
    path: str  # Of its file. A namespace package has none.
    folders: list[str] | None  # In which a package keeps its modules.
    source: str | None  # None if each machine has its own copy: it is installed, or compiled.
    digest: str


def gather(
    roots: Sequence[str], folders: Sequence[str], also: Iterable[str] = ()
) -> dict[str, Module]:
    """The roots, and what they or `also` import from the roots' packages or uninstalled ones."""
    importlib.invalidate_caches()
    waiting, seen, found = [*roots, *also], set[str](), dict[str, Module]()
    packages = {name.partition(".")[0] for name in roots}
    while waiting:
        name = waiting.pop()
        if not name or name in seen:
            continue
        seen.add(name)
        spec = locate(name, folders)
        if spec and (name.partition(".")[0] in packages or not is_installed(spec)):
            found[name], imported = _read(name, spec)
            waiting += [name.rpartition(".")[0], *imported]
    return found


def locate(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    """Looks in the folders first, then where Python would. It leaves out what is not a user's."""
    parent, _, last = name.rpartition(".")
    if name.partition(".")[0] in (*sys.stdlib_module_names, "invstore", "__main__"):
        return None
    if parent:
        package = locate(parent, folders)
        within = list(package.submodule_search_locations or []) if package else []
        return PathFinder.find_spec(last, within)
    try:
        return PathFinder.find_spec(name, [*folders, *sys.path]) or importlib.util.find_spec(name)
    except ValueError:  # It was made in memory.
        return None


def is_library(name: str) -> bool:
    """Whether the module comes with Python or is installed."""
    top = name.partition(".")[0]
    return top in sys.stdlib_module_names or bool((spec := locate(top, [])) and is_installed(spec))


def is_installed(spec: ModuleSpec) -> bool:
    place = spec.origin or next(iter(spec.submodule_search_locations or []), "")
    return is_in_library(Path(place))


def is_in_library(file: Path) -> bool:
    return any(folder in _libraries() for folder in file.resolve().parents)


@cache
def _libraries() -> set[Path]:
    paths = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    paths += [*site.getsitepackages(), site.getusersitepackages()]
    # Windows also lists the environment's own folder, where a user may keep a project.
    return {Path(path).resolve() for path in paths if path != sys.prefix}


def _read(name: str, spec: ModuleSpec) -> tuple[Module, list[str]]:
    """The module, and the names that it may import."""
    path, within = spec.origin or "", spec.submodule_search_locations
    folders = None if within is None else list(within)
    try:
        content = Path(path).read_bytes() if path else b""
        if path and not path.endswith(".py"):
            return Module(path, folders, None, hashlib.sha256(content).hexdigest()), []
        source = importlib.util.decode_source(content)
        tree = ast.parse(source, path)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} cannot be read as Python: {error}.") from None
    module = Module(path, folders, None if is_installed(spec) else source, digest(essence(tree)))
    return module, list(imports(tree, name if folders else name.rpartition(".")[0]))


def imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            base = ".".join(filter(None, (above, node.module)))
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def essence(node: Any) -> Any:
    """A tree less its docstrings, and less the empty fields in which versions of Python differ."""
    if isinstance(node, list):
        return [essence(entry) for entry in node if not _is_prose(entry)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = {name: essence(value) for name, value in ast.iter_fields(node)}
    if not fields.get("is_lazy"):  # An ordinary import has 0 there, from Python 3.15 on.
        fields.pop("is_lazy", None)
    return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]


def _is_prose(node: Any) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant and isinstance(node.value.value, str)

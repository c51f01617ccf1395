"""Finds a declaration and reads it into a dict."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from invstore.errors import InputError, suggestion

Source = str | os.PathLike[str] | Mapping[str, Any]

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it beside the package.
_STUDIES = next(p for p in (_PACKAGE / "schemas", _PACKAGE.parent / "schemas") if p.is_dir())


def shipped_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_STUDIES.glob("*.toml"))}


def read(source: str | os.PathLike[str]) -> tuple[dict[str, Any], str]:
    """The content of a file or a shipped study, and the name that it has by default."""
    path = Path(source)
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
        path = shipped_studies().get(str(source), path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            content = json.loads(text, object_pairs_hook=_table)
        else:
            content = tomllib.loads(text)
    except FileNotFoundError:
        raise InputError(f"there is no such file. {suggestion(source, nearby(path))}") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text. Save it with that encoding.") from None
    except (ValueError, RecursionError) as error:
        language = "JSON" if path.suffix.lower() == ".json" else "TOML"
        raise InputError(f"is not valid {language}: {error}.") from None
    if not isinstance(content, dict):
        raise InputError("must hold one table of keys, such as prior, beta, n and seeds.")
    return content, re.sub(r"[^\w.-]+", "-", path.stem).strip("._-")


def nearby(path: Path) -> list[str]:
    """What may have been meant by a path that does not exist."""
    files = [str(file) for suffix in ("toml", "json") for file in path.parent.glob(f"*.{suffix}")]
    return [*shipped_studies(), *sorted(files)]


def seen_from(folder: Path, path: Path) -> str:
    """A relative path, so that the two may move together. None leads to another drive."""
    folder, path = folder.resolve(), path.resolve()
    return (
        path.relative_to(folder, walk_up=True) if path.anchor == folder.anchor else path
    ).as_posix()


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key} is given twice")
        table[key] = value
    return table

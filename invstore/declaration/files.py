"""Reads the array that a part's `file` names into the declaration, which then needs no file."""

from pathlib import Path
from typing import Any

import numpy as np

from invstore.declaration.values import entries, plain, refuse_long, shown, word
from invstore.engine.setting import KINDS
from invstore.errors import InputError


class MissingArrayError(InputError):
    """The file of an array cannot be read."""


def with_files_read(text: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A relative path starts from the folder. A list of files is a list of parts."""
    text = dict(text)
    for role in KINDS.keys() & text.keys():
        given = entries(text[role], role)
        read = [part for entry, where in given for part in _parts(role, entry, where, folder)]
        text[role] = read if len(read) > 1 or isinstance(text[role], list) else read[0]
    return text


def _parts(role: str, entry: Any, where: str, folder: Path) -> list[Any]:
    if not (isinstance(entry, dict) and "file" in entry):
        return [entry]
    part = KINDS[role].get(word(str(entry.get("kind"))))
    if not (part and part.file_holds):
        return [entry]
    if part.file_holds in entry:
        raise InputError(f"{where} has both {part.file_holds} and file. Give one of them.")
    table = {key: value for key, value in entry.items() if key != "file"}
    parts = []
    for name, place in entries(entry["file"], f"{where}.file"):
        parts.append(table | {part.file_holds: _load(name, place, folder)})
        if isinstance(entry["file"], list):
            parts[-1]["label"] = f"{table.get('label', part.kind)}(file={name})"
    return parts


def _load(name: Any, where: str, folder: Path) -> Any:
    if not isinstance(name, str):
        raise InputError(f"{where} must be the path of a .npy file, not {shown(name)}.")
    path = folder / Path(name).expanduser()
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise MissingArrayError(f"{where}: {path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"{where}: {path} is not an array that numpy.save wrote.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{where}: {path} must hold real numbers, not {array.dtype}.")
    refuse_long(array.size, f"{where}: {path}")
    return plain(np.asarray(array, float), where)

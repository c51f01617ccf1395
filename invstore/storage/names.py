"""Other names for those arrays of a cube whose own a disk or a format cannot hold."""

import errno
import ntpath
import os
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

EXACT_NAME = "exact_name"  # The attribute in which a renamed array keeps its own name.

_BAD_NAME = (errno.EEXIST, errno.EILSEQ, errno.EINVAL, errno.ENAMETOOLONG, errno.ENOENT)


def substitutes(names: Iterable[str], holds: Callable[[str], bool]) -> dict[str, str]:
    """For each name that cannot be held, one that any disk and format can.

    Names in lower case are tried first, and so the built-in ones always keep theirs.
    """
    names = sorted(names, key=lambda name: (name != _folded(name), name))
    taken, found = set(map(_folded, names)), {}
    for name in names:
        if not holds(name):
            other = re.sub(r"\W", "_", unicodedata.normalize("NFC", name))[:60]
            while _folded(other) in taken or ntpath.isreserved(other):
                other += "_"
            taken.add(_folded(other))
            found[name] = other
    return found


def folder_substitutes(names: Iterable[str], place: Path) -> dict[str, str]:
    """Those that the folders of a Zarr group need on this disk, which is asked by trying each."""
    place.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place) as trial:
        Path(trial, "zarr.json").touch()
        return substitutes(names, lambda name: _is_made(Path(trial), name))


def _is_made(parent: Path, name: str) -> bool:
    # Windows would take some names for a device or a drive, and shorten others.
    if re.search(r"^\.|[/\\\0]", name) or (os.name == "nt" and ntpath.isreserved(f"./{name}")):
        return False
    try:
        (parent / name).mkdir()
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise
        return False
    return True


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).upper().lower()

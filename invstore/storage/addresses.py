"""Tells a path from a URL, on any system."""

import os
import re
from pathlib import Path

from invstore.errors import InputError

type Address = str | os.PathLike[str]


def local(address: Address) -> Path | None:
    """The absolute path that the address names, or None if it is the URL of anything else."""
    text = os.fspath(address)
    if isinstance(address, str) and text.lower().startswith("file:/"):
        try:
            return Path.from_uri(text)
        except ValueError, OSError:
            raise InputError(f"{text} is no URL of a file here. Give a plain path.") from None
    # One letter before a colon is a drive.
    if isinstance(address, str) and ("://" in text[2:] or re.match(r"[\w+]{2,}:/", text)):
        return None
    return Path(text).expanduser().absolute()


def is_there(path: Path) -> bool:
    """Unlike `Path.exists`, it does not take what it may not look at for absent."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True

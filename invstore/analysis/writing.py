"""Files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from invstore.errors import InputError


@contextmanager
def written(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A draft to write, which then takes the path's place. A file is replaced, a folder never."""
    try:
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{path} exists and is no plain file. Remove it or choose another.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None

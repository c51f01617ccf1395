"""A study that runs by its name must not pass over an edit of its file."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from invstore.declaration.experiment import Experiment
from invstore.declaration.files import MissingArrayError
from invstore.declaration.reading import read, seen_from
from invstore.declaration.values import digest, plain, word
from invstore.errors import InputError

_log = logging.getLogger("invstore")


class Declared(Protocol):
    @property
    def declaration(self) -> dict[str, Any]: ...

    @property
    def origin(self) -> str | None: ...


def origin(experiment: Experiment, folder: Path) -> str | None:
    """Its file, if it has one."""
    is_file = os.path.isfile(experiment.origin)  # noqa: PTH113 - never raises.
    return seen_from(folder, Path(experiment.origin)) if is_file else None


def refuse_edited(
    name: str, revisions: Sequence[Declared], folder: Path, parse: Callable[[Path], Experiment]
) -> None:
    """Looks at the file that last declared the name, and at files of that name here.

    A file may lag behind the revisions that a program has declared since.
    """
    last = max((i for i, revision in enumerate(revisions) if revision.origin), default=0)
    # Format 1 kept no origin, and spelt 1.0 as 1.
    spelt: Callable[[Any], Any] = digest if revisions[last].origin else plain
    texts = [spelt(revision.declaration) for revision in revisions[last:]]
    files = {Path(f"{name}.{suffix}").resolve() for suffix in ("toml", "json")}
    files |= {(folder / own).resolve()} if (own := revisions[last].origin) else set()
    for file in sorted(filter(Path.is_file, files)):
        problem = f"{file} has changed since {name} was declared."
        try:
            if not _declares(file, name) or spelt(parse(file).packed[0]) in texts:
                continue
        except MissingArrayError as error:  # The store has the array, and needs no file.
            _log.warning("%s So the stored declaration runs, whatever that file says.", error)
            continue
        except InputError as error:
            problem = (
                f"{file} may have changed since {name} was declared, and is not valid: {error}"
            )
        raise InputError(
            f"{problem} To run the file, give it and not the name. To run what is stored, undo "
            "the change or move the file away."
        )


def _declares(file: Path, name: str) -> bool:
    try:
        content, stem = read(file)
    except InputError:
        if file.suffix == ".json":  # Such as a table of results, saved under the study's name.
            return False
        raise
    table = {word(str(key)): value for key, value in content.items()}
    return "seeds" in table and table.get("name", stem) == name

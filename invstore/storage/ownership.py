"""Results belong to one catalog, since `gc` cannot know what another still needs.

A copy of a catalog has the same rows, so no row can tell the two apart. The results therefore
carry a note of where their catalog lives.
"""

import json
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from invstore.errors import InputError
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files

_NOTE = "_owner.json"


class Owner(NamedTuple):
    catalog: str  # For messages.
    identity: str
    neighbour: str | None  # The catalog's name, if it is a file in the folder above the results.
    results: str  # Where the note was written.


def claim(connection: Connection, catalog: Catalog, files: Files) -> None:
    """Notes that the results are this catalog's, unless they are another's."""
    with files.translated(_NOTE):
        root = files.address()
        root = root.resolve() if isinstance(root, Path) else root
        file = catalog.path and catalog.path.resolve()
        neighbour = file.name if file and _above(root, file.name) == file else None
        claimant = Owner(str(catalog), catalog.identity(connection), neighbour, str(root))
        owner = Owner(**json.loads(files.read(_NOTE))) if files.exists(_NOTE) else None
        if owner and not _yields(owner, claimant, root):
            raise InputError(
                f"{files.address()} belongs to another catalog, last seen at {owner.catalog}, and "
                f"the two would delete each other's cells. Give {catalog} results of its own: a "
                "copy, if it has cells there. Or, if it replaces the other for good, delete "
                f"{files.address(_NOTE)}."
            )
        if owner != claimant:
            files.write(_NOTE, json.dumps(claimant._asdict(), indent=2).encode())


def _yields(owner: Owner, claimant: Owner, root: Path | str) -> bool:
    """Whether the claimant is the owner, or has a copy of the owner's results."""
    # A folder that holds both is a whole store, wherever it has been copied to.
    if (file := _above(root, owner.neighbour)) and file.exists():
        return claimant.neighbour == owner.neighbour
    if claimant.identity == owner.identity:
        return True
    if isinstance(root, Path) and "://" not in owner.results:
        # A folder that is out of sight may be this one, as another machine mounts it.
        return Path(owner.results).exists() and not root.samefile(owner.results)
    return claimant.results != owner.results


def _above(root: Path | str, name: str | None) -> Path | None:
    return root.parent / name if name and isinstance(root, Path) else None

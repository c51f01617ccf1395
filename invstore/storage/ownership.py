"""Results belong to one catalog, since `gc` cannot know what another still needs.

A copy of a catalog has the same rows and the same mark. The note in the results therefore also says
where their catalog lives, and how far it has come.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from invstore.errors import InputError, InvstoreError, OutageError
from invstore.storage import marks
from invstore.storage.addresses import is_there
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files
from invstore.storage.marks import Note
from invstore.storage.statements import stamp


class Claim(NamedTuple):
    """A catalog, and the files that it may change."""

    catalog: Catalog
    files: Files

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that first makes sure that the files are still there, and still its own."""
        with self.catalog.write() as connection:
            if not (note := marks.read(self.files)):
                raise OutageError(f"{self.files.address()} has gone. Is its disk still mounted?")
            if note.mark != connection.scalar(marks.MARK):
                raise _refusal(self, note)
            yield connection


def note_for(
    connection: Connection, claim: Claim, owner: Note | None, at: Callable[[str], Files]
) -> Note:
    """The note that gives the results to this catalog, unless they are another's."""
    catalog, root = claim.catalog, claim.files.address()
    with claim.files.translated(""):
        root = root.resolve() if isinstance(root, Path) else root
        file = catalog.path and catalog.path.resolve()
        mark = connection.scalar(marks.MARK)
        claimant = Note(
            catalog=str(catalog),
            identity=catalog.identity(connection),
            neighbour=file.name if file and _above(root, file.name) == file else None,
            results=str(root),
            mark=mark if mark and owner and owner.mark == mark else uuid.uuid4().hex,
            stamp=stamp(connection) - bool(connection.get_execution_options().get("purpose")),
        )
        if not owner:
            return claimant
        # A folder that holds both is a whole store, wherever it has been copied to.
        if (file := _above(root, owner.neighbour)) and is_there(file):
            is_ours = claimant.neighbour == owner.neighbour
        elif claimant.identity == owner.identity:
            # The clone of a disk or a server has the same identity, but lacks the later writes.
            is_ours = claimant.stamp >= owner.stamp
        else:
            is_ours = owner.mark == mark and _is_a_copy(claim.files, at, owner.results)
    if not is_ours:
        raise _refusal(claim, owner)
    return claimant


def _is_a_copy(files: Files, at: Callable[[str], Files], original: str) -> bool:
    """A place has many spellings. It is another if what is written here does not appear there.

    One that is out of sight may be this one, as another machine mounts it.
    """
    with suppress(InvstoreError):
        if marks.read(other := at(original)):
            probe = f"_{uuid.uuid4().hex}"
            try:
                files.write(f"{probe}/probe", b"")
                with other.translated(probe):
                    return not other.exists(f"{probe}/probe")
            finally:
                files.remove(probe)
    return False


def _refusal(claim: Claim, owner: Note) -> InputError:
    return InputError(
        f"{claim.files.address()} belongs to another catalog, last seen at {owner.catalog}, and "
        f"the two would delete each other's cells. Give {claim.catalog} results of its own: a "
        "copy, if it has cells there. Or, if it replaces the other for good, delete "
        f"{claim.files.address(marks.NOTE)}."
    )


def _above(root: Path | str, name: str | None) -> Path | None:
    return root.parent / name if name and isinstance(root, Path) else None

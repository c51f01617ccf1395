"""The note by which a catalog knows its results, so that an empty folder never passes for them."""

import json
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import InputError, InvstoreError
from invstore.storage import segments, tables
from invstore.storage.files import Files

NOTE = "_owner.json"
MARK = sql.select(tables.header.c.mark)


class Note(NamedTuple):
    catalog: str  # For messages.
    identity: str
    neighbour: str | None  # The catalog's name, if it is a file in the folder above the results.
    results: str  # Where the note was written.
    mark: str | None = None  # A random word that the catalog has too. Format 1 had none.
    stamp: int = 0  # The catalog had committed at least so many writes.


def read(files: Files) -> Note | None:
    with files.translated(NOTE):
        try:
            note = Note(**json.loads(files.read(NOTE)))
            if not all(map(isinstance, note, Note.__annotations__.values(), strict=True)):
                raise TypeError
        except FileNotFoundError, NotADirectoryError:
            return None
        except TypeError, ValueError:
            raise InvstoreError(
                f"{files.address(NOTE)} is corrupt. It only names the catalog to which these "
                "results belong. If that is this one, delete the file, and it is written again."
            ) from None
    return note


def write(files: Files, note: Note) -> None:
    with files.translated(NOTE):
        files.write(NOTE, json.dumps(note._asdict(), indent=2).encode())


def holds_results(connection: Connection, files: Files, note: Note | None, is_new: bool) -> bool:
    """Whether this is the place of the catalog's results. `is_new` if the user has just named it.

    Without the mark, the segments are the proof: no two anywhere have the same name.
    """
    mark = connection.scalar(MARK)
    if note and mark and note.mark == mark:
        return True
    if used := segments.used(connection).values():
        with files.translated(""):
            return (any if note else all)(files.exists(segments.folder(s.name)) for s in used)
    is_unused = not connection.scalar(sql.select(tables.revisions.c.id).limit(1))
    return is_new or (not mark and (is_unused or note is not None))


def missing(files: Files, catalog: object) -> InputError:
    return InputError(
        f"{files.address()} does not hold the results of {catalog}. Mount it, if it is a disk. "
        "If they have moved, name their place with --results. Only if they are lost for good, give "
        "them up with the command abandon."
    )

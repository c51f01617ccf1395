"""How files join a store: reserve a name, write, and adopt them unless `gc` was first."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import InvstoreError
from invstore.storage import segments, tables
from invstore.storage.catalog import Catalog
from invstore.storage.files import Files
from invstore.storage.statements import insert, now

# For this long a name is safe even from a `gc` without a grace period.
_SHELTER = timedelta(hours=12)


@contextmanager
def staged[Written, Adopted](
    catalog: Catalog,
    files: Files,
    write: Callable[[str], Written],
    adopt: Callable[[Connection, int, Written], Adopted],
) -> Iterator[Adopted]:
    """Writes under a new name, and gives the result of the transaction that follows.

    What is still under that name at the end is removed, unless `adopt` has put it to use. If the
    process dies first, its row leads `gc` to the files.
    """
    table, shelter = tables.segments, timedelta()
    while True:
        name = f"{uuid.uuid4().hex}.zarr"
        with catalog.write() as connection:
            own = insert(connection, table, name=name, doomed=False, unused_since=now() + shelter)
        hold = table.update().filter_by(id=own, doomed=False).values(unused_since=now() + _SHELTER)
        try:
            written = write(name)
        except BaseException as error:
            was_ours = True
            with suppress(InvstoreError):
                was_ours = discard(catalog, files, own, name)
            if was_ours or not isinstance(error, InvstoreError):
                raise
        else:
            with catalog.write() as connection:
                if connection.execute(hold).rowcount:
                    adopted = adopt(connection, own, written)
                    unused = connection.scalar(sql.select(table.c.unused_since).filter_by(id=own))
                    break
            discard(catalog, files, own, name)
        shelter = _SHELTER
    try:
        yield adopted
    finally:
        if unused:
            discard(catalog, files, own, name)


def discard(catalog: Catalog, files: Files, own: int, name: str) -> bool:
    """Removes the files of a name and then its row. Returns whether `gc` had left it alone."""
    with files.translated(segments.folder(name)):
        files.remove(segments.folder(name))
    table = tables.segments
    with catalog.write() as connection:
        doomed = connection.scalars(table.delete().filter_by(id=own).returning(table.c.doomed))
        return doomed.all() == [False]

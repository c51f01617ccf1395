"""How files join a store: reserve a name, write, and adopt them unless `gc` was first."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from sqlalchemy import Connection

from invstore.errors import InvstoreError
from invstore.storage import segments, tables
from invstore.storage.ownership import Claim
from invstore.storage.statements import insert, now, select, update

# For this long a name is safe even from a `gc` without a grace period.
_SHELTER = timedelta(hours=12)


@contextmanager
def staged[Written, Adopted](
    claim: Claim,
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
        with claim.write() as connection:
            own = insert(connection, table, name=name, doomed=False, unused_since=now() + shelter)
        ours = table.c.id == own, ~table.c.doomed
        try:
            written = write(name)
        except BaseException as error:
            was_ours = True
            with suppress(InvstoreError):
                was_ours = discard(claim, own, name)
            if was_ours or not isinstance(error, InvstoreError):
                raise
        else:
            with claim.write() as connection:
                if update(connection, table, *ours, unused_since=now() + _SHELTER):
                    adopted = adopt(connection, own, written)
                    is_used = select(connection, table, *ours, segments.IS_USED)
                    break
            discard(claim, own, name)
        shelter = _SHELTER
    try:
        yield adopted
    finally:
        if not is_used:
            discard(claim, own, name)


def discard(claim: Claim, own: int, name: str) -> bool:
    """Removes the files of a name and then its row. Returns whether `gc` had left it alone."""
    with claim.files.translated(segments.folder(name)):
        claim.files.remove(segments.folder(name))
    table = tables.segments
    with claim.write() as connection:
        doomed = connection.scalars(table.delete().filter_by(id=own).returning(table.c.doomed))
        return doomed.all() == [False]

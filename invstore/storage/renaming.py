"""Another name for an experiment. Its cells do not depend on that, and so stay as they are."""

from sqlalchemy import Connection

from invstore.declaration import names
from invstore.errors import InputError
from invstore.storage import publishing, revisions, tables
from invstore.storage.statements import rewrite, select, update


def require_possible(connection: Connection, old: str, new: str) -> None:
    revisions.find(connection, old)
    names.require_valid(new)
    if revisions.lookup(connection, new):
        raise InputError(f"the store already has an experiment {new}. Choose another name.")
    if revisions.last_number(connection, new):
        raise InputError(
            f"{new} is the name of a removed experiment, until gc deletes that. Choose another "
            "name, or restore that experiment and rename it first."
        )


def rename(connection: Connection, old: str, new: str) -> None:
    require_possible(connection, old, new)
    changed = [
        row._asdict()
        | {"declaration": row.declaration | {"name": new}, "fingerprint": revisions.UNKNOWN}
        for row in select(connection, tables.revisions, revisions.named(old))
    ]
    rewrite(connection, tables.revisions, changed, ["declaration", "fingerprint"])
    for table in tables.experiments, tables.runs:
        update(connection, table, table.c.name == old, name=new)
    publishing.retire(connection)

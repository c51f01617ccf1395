"""Rows get seals, results a mark, and removed revisions and superseded cubes a grace period.

Cells may also hold arrays, warn, be not applicable, and be run to a precision.
"""

import hashlib

import sqlalchemy as sa
from alembic import op

from invstore.storage import seals
from invstore.storage.statements import indexed, reading

revision = "0002"
down_revision = "0001"

SEALED = (
    *("attachments", "configurations", "coordinates", "cubes", "experiments", "extents"),
    *("failures", "labels", "mentions", "parameters", "points", "revisions", "runs"),
    *("segments", "settings"),
)


def upgrade() -> None:
    # Each transaction of format 1 starts with this column. So an older release that has the catalog
    # open is waited for, and can then write nothing more.
    op.alter_column("header", "writes", new_column_name="stamp")
    op.add_column("header", sa.Column("mark", sa.Text()))
    op.add_column("revisions", sa.Column("origin", sa.Text()))
    op.add_column("revisions", sa.Column("removed", sa.DateTime()))
    op.add_column("cubes", sa.Column("unused_since", sa.DateTime()))
    op.add_column("runs", sa.Column("usage", sa.JSON()))
    op.add_column("runs", sa.Column("slow", sa.JSON()))
    op.add_column("runs", sa.Column("token", sa.Text()))
    op.add_column("segments", sa.Column("arrays", sa.JSON()))
    op.add_column(
        "failures", sa.Column("is_unmet", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "quotas",
        _link("revision", primary_key=True),
        _link("configuration", primary_key=True),
        sa.Column("seeds", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "warnings",
        _link("configuration", primary_key=True),
        sa.Column("start", sa.BigInteger(), primary_key=True),
        sa.Column("stop", sa.BigInteger(), nullable=False),
        _link("run"),
        sa.Column("text", sa.Text(), nullable=False),
    )
    for name in (*SEALED, "quotas", "warnings"):
        op.add_column(name, sa.Column("seal", sa.Integer(), nullable=False, server_default="0"))
    connection, metadata = op.get_bind(), sa.MetaData()
    metadata.reflect(connection, only=SEALED)
    for name in "labels", "parameters":
        _shorten(connection, metadata.tables[name])
    _give_tokens(connection, metadata.tables["runs"])
    for name in SEALED:
        _seal(connection, metadata.tables[name])


def _link(name: str, primary_key: bool = False) -> sa.Column[int]:
    link = sa.ForeignKey(f"{name}s.id")
    return sa.Column(f"{name}_id", sa.Integer(), link, nullable=False, primary_key=primary_key)


def _shorten(connection: sa.Connection, table: sa.Table) -> None:
    for text in connection.scalars(sa.select(table.c.text).distinct()).all():
        if text is not None and indexed(text) != text:
            connection.execute(table.update().filter_by(text=text).values(text=indexed(text)))


def _give_tokens(connection: sa.Connection, runs: sa.Table) -> None:
    """From what the rows say, so that all copies of a catalog give the same ones."""
    with reading(runs):
        rows = connection.execute(sa.select(*runs.c["id", "started", "host", "seconds"])).all()
    for row in rows:
        token = hashlib.sha256(" ".join(map(str, row)).encode()).hexdigest()[:32]
        connection.execute(runs.update().filter_by(id=row.id).values(token=token))


def _seal(connection: sa.Connection, table: sa.Table) -> None:
    keys = list(table.primary_key) or [column for column in table.c if column.name != "seal"]
    names = [f"key_{column.name}" for column in keys]
    same = (column == sa.bindparam(name) for column, name in zip(keys, names, strict=True))
    statement = table.update().where(*same)
    with reading(table):
        for rows in connection.execute(table.select()).freeze()().partitions(10_000):
            columns = dict(zip(table.c.keys(), zip(*rows, strict=True), strict=True))
            values = *(columns[column.name] for column in keys), seals.of(table, columns).tolist()
            changes = [
                dict(zip([*names, "seal"], row, strict=True)) for row in zip(*values, strict=True)
            ]
            connection.execute(statement, changes)

"""The catalog's tables. A change here needs a migration in `migrations/versions`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    UniqueConstraint,
    false,
)

# The migrations, and the table in which Alembic records the last that was made.
FORMATS = ("0001", "0002")
FORMAT = FORMATS[-1]
FORMAT_TABLE = "invstore_format"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _link(name: str, **options: Any) -> Column[int]:
    return Column(f"{name}_id", ForeignKey(f"{name}s.id"), nullable=False, **options)


def _required(**columns: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in columns.items()]


# An id that outlives its row in some process's memory must never be given to another row.
_NO_REUSE: dict[str, Any] = {"sqlite_autoincrement": True}

# One row. Counting a write in `stamp` first makes a transaction the only writer, on any database.
# `results` is where the files are, unless that is the folder beside catalog.db. They bear `mark`.
header = Table(
    "header",
    metadata,
    _id(),
    *_required(stamp=BigInteger),
    Column("results", Text),
    Column("mark", Text),
)

experiments = Table("experiments", metadata, _id(), *_required(name=Text), UniqueConstraint("name"))

# `origin` is the file that declared it, seen from the store's folder. One that is `removed` is
# hidden, and keeps all its rows until `gc` finds its grace period over.
revisions = Table(
    "revisions",
    metadata,
    _id(),
    _link("experiment"),
    *_required(number=Integer, fingerprint=Text, declared=DateTime),
    *_required(dimensions=JSON, seeds=JSON, variables=JSON, declaration=JSON),
    Column("origin", Text),
    Column("removed", DateTime),
    UniqueConstraint("experiment_id", "number"),
    **_NO_REUSE,
)

# Long arrays and users' code, each once, and the revisions that mention them.
attachments = Table(
    "attachments",
    metadata,
    _id(),
    *_required(digest=Text, content=LargeBinary),
    UniqueConstraint("digest"),
)
mentions = Table(
    "mentions", metadata, _link("revision", primary_key=True), _link("attachment", primary_key=True)
)

# The axes of a revision, and the parameters and predictions along them.
coordinates = Table(
    "coordinates",
    metadata,
    _link("revision", primary_key=True),
    Column("position", Integer, primary_key=True),
    *_required(name=Text, dimensions=JSON, entries=JSON),
)

# An index for queries. A label holds at the points where position // stride % length = place.
labels = Table(
    "labels",
    metadata,
    _link("revision", index=True),
    Column("text", Text, nullable=False, index=True),
    *_required(stride=Integer, length=Integer, place=Integer),
)

settings = Table(
    "settings",
    metadata,
    _id(),
    *_required(identity=Text, family=Text, noise_key=Text),
    *_required(plain=JSON, parameters=JSON, variables=JSON, predictions=JSON),
    UniqueConstraint("identity"),
)

# The settings' parameters again, as an index for queries.
parameters = Table(
    "parameters",
    metadata,
    _link("setting", primary_key=True),
    Column("name", Text, primary_key=True),
    Column("number", Double),
    Column("text", Text),
    Index("ix_parameters_value", "name", "number", "text"),
    sqlite_with_rowid=False,
)

# `n` is 0 for a setting that has no sample size.
# `released` is when an experiment that had it was removed under format 1, which kept no revision.
configurations = Table(
    "configurations",
    metadata,
    _id(),
    _link("setting"),
    Column("n", BigInteger, nullable=False, index=True),
    Column("unmet", Text),
    Column("released", DateTime),
    UniqueConstraint("setting_id", "n"),
    **_NO_REUSE,
)

# Which configuration stands at each point of a revision's grid, in row-major order.
points = Table(
    "points",
    metadata,
    _link("revision", primary_key=True),
    Column("position", Integer, primary_key=True),
    _link("configuration", index=True),
    sqlite_with_rowid=False,
)

# Under a declared precision, each configuration of a revision has only its first `seeds`.
quotas = Table(
    "quotas",
    metadata,
    _link("revision", primary_key=True),
    _link("configuration", primary_key=True),
    *_required(seeds=BigInteger),
    sqlite_with_rowid=False,
)

# A run outlives its experiment, since another may use its cells. `usage` is what a user's code
# used in it, and `slow` lists the cells for which it is waiting. Its `token` is the same in every
# store into which it has been merged.
runs = Table(
    "runs",
    metadata,
    _id(),
    *_required(name=Text, revision=Integer, started=DateTime),
    Column("finished", DateTime),
    *_required(computed=BigInteger, seconds=Double, host=Text, versions=JSON, declaration=JSON),
    Column("usage", JSON),
    Column("slow", JSON),
    Column("token", Text),
)

# A row is made before its files, so that every file has one. It is `unused_since` then until
# extents point at it, and again once none does. No extent may point at one that is `doomed`.
# `stamp` is the count of writes at its commit, and `checksum` that of its metadata. `arrays`
# describes those of its variables that are more than one number.
segments = Table(
    "segments",
    metadata,
    _id(),
    *_required(name=Text, doomed=Boolean),
    Column("unused_since", DateTime, index=True),
    Column("stamp", BigInteger, index=True),
    Column("rows", BigInteger),
    Column("variables", JSON),
    Column("checksum", Text),
    Column("arrays", JSON),
    **_NO_REUSE,
)

# The seeds start ≤ seed < stop of a configuration are the rows of a segment from `row` on.
# Extents alone say which cells exist, and they never overlap.
extents = Table(
    "extents",
    metadata,
    _link("configuration", primary_key=True),
    Column("start", BigInteger, primary_key=True),
    *_required(stop=BigInteger),
    _link("segment", index=True),
    *_required(row=BigInteger),
    _link("run"),
    *_required(seconds=Double),
    sqlite_with_rowid=False,
)

# Seeds whose last attempt failed, or for which the model said that it is not applicable. They
# overlap neither each other nor the extents.
failures = Table(
    "failures",
    metadata,
    _link("configuration", primary_key=True),
    Column("start", BigInteger, primary_key=True),
    *_required(stop=BigInteger),
    _link("run"),
    *_required(reason=Text, traceback=Text),
    Column("is_unmet", Boolean, nullable=False, server_default=false()),
)

# What each of these seeds warned of while it was computed, a line for each warning.
warnings = Table(
    "warnings",
    metadata,
    _link("configuration", primary_key=True),
    Column("start", BigInteger, primary_key=True),
    *_required(stop=BigInteger),
    _link("run"),
    *_required(text=Text),
)

# Published cubes, with the counts that identify the snapshot of each. A row outlives its cube and
# its experiment, so that no path ever names a second cube. It is `unused_since` it was superseded.
cubes = Table(
    "cubes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    *_required(revision_id=Integer, done=BigInteger, failed=BigInteger),
    *_required(checksum=Text, removed=Boolean),
    Column("unused_since", DateTime),
)

SEALED = [table for table in metadata.tables.values() if table is not header]
for _table in SEALED:
    _table.append_column(Column("seal", Integer, nullable=False, server_default="0"))


# As Alembic lays it out.
version = Table(
    FORMAT_TABLE,
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name=f"{FORMAT_TABLE}_pkc"),
)


def create(connection: Connection) -> None:
    """A new catalog, which is what the migrations would make in several times as long."""
    metadata.create_all(connection, checkfirst=False)
    version.create(connection)
    connection.execute(version.insert().values(version_num=FORMAT))
    connection.execute(header.insert().values(id=1, stamp=0))

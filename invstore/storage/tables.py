"""The catalog's tables. A change here needs a migration in `migrations/versions`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

# The newest migration, and the table in which Alembic records it.
FORMAT = "0001"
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


# One row. Updating it first makes a transaction the only writer, on any database.
writes = Table("writes", metadata, _id(), *_required(count=BigInteger))

experiments = Table("experiments", metadata, _id(), *_required(name=Text), UniqueConstraint("name"))

revisions = Table(
    "revisions",
    metadata,
    _id(),
    _link("experiment"),
    *_required(number=Integer, fingerprint=Text, declared=DateTime, declaration=JSON),
    *_required(dimensions=JSON, seeds=JSON, variables=JSON),
    UniqueConstraint("experiment_id", "number"),
)

# The axes of a revision, and the parameters and predictions along them.
coordinates = Table(
    "coordinates",
    metadata,
    _link("revision", primary_key=True),
    Column("position", Integer, primary_key=True),
    *_required(name=Text, dimensions=JSON, entries=JSON),
)

settings = Table(
    "settings",
    metadata,
    _id(),
    *_required(identity=Text, family=Text, plain=JSON, noise_key=Text),
    Column("unmet", Text),
    UniqueConstraint("identity"),
)

parameters = Table(
    "parameters",
    metadata,
    _link("setting", primary_key=True),
    Column("name", Text, primary_key=True),
    Column("number", Double),
    Column("text", Text),
    Index("ix_parameters_value", "name", "number", "text"),
)

configurations = Table(
    "configurations",
    metadata,
    _id(),
    _link("setting"),
    Column("n", BigInteger, nullable=False, index=True),
    UniqueConstraint("setting_id", "n"),
)

# Which configuration stands at each point of a revision's grid, in row-major order.
points = Table(
    "points",
    metadata,
    _link("revision", primary_key=True),
    Column("position", Integer, primary_key=True),
    _link("configuration", index=True),
)

runs = Table(
    "runs",
    metadata,
    _id(),
    _link("revision"),
    *_required(started=DateTime, host=Text, versions=JSON),
    Column("finished", DateTime),
)

segments = Table(
    "segments",
    metadata,
    _id(),
    _link("run"),
    *_required(name=Text, variables=JSON),
    UniqueConstraint("name"),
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
)

# Seeds whose last attempt failed. They overlap neither each other nor the extents.
failures = Table(
    "failures",
    metadata,
    _link("configuration", primary_key=True),
    Column("start", BigInteger, primary_key=True),
    *_required(stop=BigInteger),
    _link("run"),
    *_required(reason=Text, traceback=Text),
)

# Published cubes, with the counts that identify the snapshot of each.
cubes = Table(
    "cubes",
    metadata,
    _link("experiment", primary_key=True),
    Column("number", Integer, primary_key=True),
    _link("revision"),
    *_required(done=BigInteger, failed=BigInteger),
)

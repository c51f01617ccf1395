"""A flipped bit in the catalog gives an error, and never a wrong number."""

import sqlite3
from contextlib import closing, suppress
from datetime import datetime

import numpy as np
import pytest
import xarray as xr

from invstore import DamageError, InvstoreError
from invstore.storage import seals, tables
from tests.storage.writer import Writer


@pytest.fixture
def filled(store, study):
    truth = {"kind": "coefficients", "values": list(range(20))}
    writer = Writer(store, study | {"truth": truth})
    writer.commit(range(7), range(5))
    writer.fail(7, [0, 1])
    writer.publish()
    return store


def test_the_seal_of_a_row_is_part_of_the_format():
    row = {"name": "β", "revision": 1, "started": datetime(2027, 1, 1), "computed": 2**40}
    row |= {"seconds": 0.5, "host": "", "versions": {"a": [1.5]}, "declaration": None}
    assert seals.sealed(tables.runs, [row])[0]["seal"] == 1845243405


@pytest.mark.parametrize(
    "table", [t for t in tables.SEALED if t.name not in ("quotas", "warnings")], ids=str
)
def test_a_change_to_any_column_breaks_the_seal(filled, table):
    with filled._catalog.read() as connection:
        row = connection.execute(table.select()).first()
    assert not seals.broken(table, [row])
    for place, name in enumerate(table.c.keys()):
        for value in {"id": []}.get(name, [77, "77", b"77", datetime(2027, 1, 1)]):
            assert seals.broken(table, [(*row[:place], value, *row[place + 1 :])]), name


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE extents SET start = start + 1",
        "UPDATE points SET configuration_id = 1",
        "DELETE FROM points WHERE position = 3",
        "UPDATE coordinates SET entries = replace(entries, '2', '3')",
        "UPDATE coordinates SET entries = substr(entries, 2)",
        "UPDATE revisions SET seeds = 4",
        "UPDATE revisions SET declared = 'never'",
        "UPDATE segments SET variables = '[\"error\"]'",
    ],
)
def test_reading_notices_without_verify(filled, change):
    with closing(sqlite3.connect(filled.catalog)) as database, database:
        database.execute(change)
    with pytest.raises(DamageError, match="damaged row"):
        filled.open("study")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE extents SET row = row | 64",
        "UPDATE extents SET stop = 4 WHERE row = 5",
        "UPDATE points SET seal = seal | 1",
    ],
)
def test_one_flipped_bit_in_the_places_of_cells_costs_none(filled, change, caplog):
    expected = filled.open("study").load()
    with closing(sqlite3.connect(filled.catalog)) as database, database:
        database.execute(change)
    xr.testing.assert_identical(filled.open("study"), expected)
    assert "verify --repair" in caplog.text
    assert {damage.cells for damage in filled.verify(repair=True)} == {0}
    assert filled.verify() == []
    xr.testing.assert_identical(filled.open("study"), expected)


def test_flipped_bits_and_ruined_pages_are_errors_or_harmless(filled):
    file, rng = filled.path / "catalog.db", np.random.default_rng(0)
    sound, expected = np.frombuffer(file.read_bytes(), np.uint8), filled.open("study").load()
    for trial, place in enumerate(rng.choice(np.flatnonzero(sound), 40)):
        harmed = sound.copy()
        harmed[place : place + (1 if trial % 4 else 500)] ^= 1 << int(rng.integers(8))
        file.write_bytes(harmed)
        with suppress(InvstoreError):
            xr.testing.assert_identical(filled.open("study").load(), expected)
            continue
        with suppress(InvstoreError):
            assert filled.verify()

"""What a release has stored opens whole."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from invstore import InputError, Store
from tests.storage import actors

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stores(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, stores):
    options = {"path": stores / request.param}
    if request.param == "postgresql":
        options["catalog"] = request.getfixturevalue("new_database")()
        dump = (stores / "postgresql/catalog.sql").read_text("utf-8")
        with pytest.importorskip("psycopg").connect(options["catalog"]) as database:
            database.execute(re.sub(r"^\\.*", "", dump, flags=re.M))
        (stores / "postgresql/results/_owner.json").unlink()  # As after any restored dump.
    return options


def form(store):
    with store._catalog._engine.connect() as connection:
        return connection.exec_driver_sql("SELECT * FROM invstore_format").scalar()


def assert_whole(store):
    """All is as the release itself read it."""
    seen = json.loads((store.path / "seen.json").read_text())
    for key, cube in seen.pop("cubes").items():
        name, revision = key.split("/")
        xr.testing.assert_identical(store.open(name, int(revision)), xr.Dataset.from_dict(cube))
    for name, table in seen.items():
        found = store.timings("revised") if name == "timings" else getattr(store, name)()
        assert json.loads(found.to_json(date_format="iso")) == json.loads(table)
    assert store.declaration("part")["truth"]["values"][1199] == pytest.approx(1200**-2)
    label = store.open("model").prior.values[1]
    for found in store.query(label=label, beta=2, n=10), store.query(prior=label, beta=2, n=10):
        np.testing.assert_allclose(found.value, [[2010, 2010.1, 2010.2, 2010.3]])


def test_it_opens_whole_before_and_after_its_migration(place, study):
    reader = Store(**place, read_only=True)
    assert_whole(reader)
    assert (reader.verify(), reader.plan("pending").to_compute, form(reader)) == ([], 4, "0001")
    store = Store(**place)
    store.gc()
    assert form(store) != "0001"
    assert_whole(reader)
    assert store.verify() == []

    for name in "revised", "part":
        done = store.run(name)
        assert (done.computed, done.revision) == (0, 2 + (name == "revised"))
    # The new revision differs only in its theory.
    old, new = (store.open("revised", number).sel(beta=1) for number in (2, 3))
    assert old.invstore.rates().limit_method.isin(["extrapolated", ""]).all()
    assert (new.invstore.rates().limit_method == "computed").all()
    removed = store.runs().set_index("name")["declaration"]["removed"]
    assert store.run(removed).computed == 0
    with pytest.raises(InputError, match="numerics"):
        store.replay("density", beta=1)


def test_it_merges_whole_into_a_new_store_and_stays_as_it_is(place, stores):
    old, new = Store(**place), Store(stores / "new")
    new.merge(old)
    for key, cube in json.loads((old.path / "seen.json").read_text())["cubes"].items():
        name, revision = key.split("/")
        xr.testing.assert_equal(new.open(name, int(revision)), xr.Dataset.from_dict(cube))
    assert str(new.merge(Store(**place))).endswith("nothing new.")
    new.rename("part", "renamed")
    plan = new.plan("renamed")
    assert (plan.revision, plan.to_compute, new.verify(), form(old)) == (1, 0, [], "0001")


def test_a_reader_follows_what_the_older_release_goes_on_to_write(stores):
    store = Store("sqlite")
    assert store.timings("revised")["seconds"].all()
    with closing(sqlite3.connect(store.catalog)) as database, database:
        database.execute("UPDATE header SET writes = writes + 1")
        database.execute("UPDATE extents SET seconds = 0")
    assert not store.timings("revised")["seconds"].any()


def test_a_module_s_cells_are_reused_under_another_python(stores):
    plan = Store("sqlite").plan(Store("sqlite").declaration("model"))
    assert (plan.revision, plan.reused, plan.to_compute) == (1, 28, 4)


@pytest.mark.parametrize(("step", "call"), [("seals.of", 7), ("migrations.upgrade", 1)])
def test_a_migration_that_is_killed_leaves_the_old_format(place, study, step, call):
    step = f"invstore.storage.{step}"
    assert actors.was_killed(actors.start(actors.run_until, place, study, step, call, actors.die))
    store = Store(**place)
    assert form(store) == "0001"
    assert store.run("pending").computed == 4
    assert store.verify() == []


def test_damage_from_before_the_seals_is_found_where_extents_share_rows(stores):
    with closing(sqlite3.connect("sqlite/catalog.db")) as database, database:
        database.execute("UPDATE extents SET row = 0 WHERE segment_id = 1")
    (damage,) = Store("sqlite").verify(repair=True)
    assert (damage.cells, Store("sqlite").verify()) == (6, [])

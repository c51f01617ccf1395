import random
import shutil

import numpy as np
import pytest
import xarray as xr

from invstore import DamageError, InputError, NotFoundError, Store
from invstore.storage import tables
from invstore.storage.merging import copying
from invstore.storage.outcomes import Failure, Result
from invstore.storage.statements import insert_all, select, update
from tests.storage import actors
from tests.storage.writer import Writer, known, radii

OWN = {"name": "study", "prior": "flat", "beta": 1, "n": [10, 100], "seeds": 4}
OWN["model"] = lambda rng, prior, beta, n: {}


@pytest.fixture
def other(tmp_path):
    return Store(tmp_path / "other")


def filled(store, text, seeds=None, places=None, **values):
    """A writer that has committed its known radii, or else these values in each cell."""
    writer = Writer(store, text)
    seeds, places = np.array(seeds or range(text["seeds"])), places or range(len(writer.ids))
    if values:
        cells = {name: np.array([value] * seeds.size) for name, value in values.items()}
        writer.run.commit([Result(writer.ids[place], seeds, cells) for place in places])
    else:
        writer.commit(places, seeds)
    return writer


def used(writer, files=(), unsteady=()):
    """Records what the own model used in the store's runs."""
    with writer.store._catalog.write() as connection:
        key = select(connection, tables.settings)[0].plain["model"]["code"]
        usage = {"base": key, "files": dict(files), "libraries": {}, "unsteady": [*unsteady]}
        update(connection, tables.runs, usage={key: usage | {"kept": False}})


def names(store):
    return [record["name"] for record in store.progress()]


def bytes_of(store):
    return {path: path.read_bytes() for path in store.path.rglob("*") if path.is_file()}


def is_nothing(merged):
    return not (merged.revisions or merged.runs or merged.cells or merged.failures)


def test_more_seeds_travel_to_and_from_each_back_end_and_are_reused(place, other, study, tmp_path):
    store = Store(**place)
    filled(store, study | {"seeds": 2})
    filled(other, study)
    before, merged = bytes_of(other), store.merge(other.path)
    assert (merged.revisions, merged.runs, merged.cells) == ({"study": 1}, 1, 24)
    assert (merged.clashes, bytes_of(other) == before) == ([], True)
    assert (store.plan("study").revision, store.plan("study").to_compute) == (2, 0)
    assert is_nothing(store.merge(other))
    third = Store(tmp_path / "third")
    third.merge(Store(**place, read_only=True))
    np.testing.assert_array_equal(radii(third.open("study")), known())
    assert third.timings("study").equals(store.timings("study"))
    assert third.verify() == []


def test_a_share_of_the_seeds_leaves_the_whole_study_the_newest(store, other, study):
    filled(store, study, [0, 1, 2])
    filled(other, study | {"seeds": [3, 4]}, [3, 4])
    store.merge(other)
    other.merge(store)
    for own in store, other:
        np.testing.assert_array_equal(radii(own.open("study")), known())
    assert is_nothing(store.merge(other))


def test_another_study_of_the_same_name_comes_in_beside_it_once(store, other, study):
    filled(store, study)
    filled(other, study | {"beta": [3, 4]}, radius=7.0)
    assert [clash.kept_as for clash in store.merge(other).clashes] == ["study-2"]
    np.testing.assert_array_equal(radii(store.open("study")), known())
    assert store.runs()["name"].tolist() == ["study", "study-2"]
    store.rename("study-2", "theirs")
    assert is_nothing(store.merge(other))
    assert (store.open("theirs").radius == 7).all()
    assert store.declare(store.declaration("theirs")).revision == 1


def test_other_numbers_join_no_cube_and_no_curve_of_ours(store, other):
    filled(store, OWN, [0, 1], [0], error=1.0)
    filled(other, OWN, error=2.0)
    assert "another error" in str(store.merge(other))
    assert np.nansum(store.open("study").error) == 2
    assert (store.open("study-2").error == 2).all()
    found = store.query()
    assert (found.error.where(found.merge_side == 2).sum(), found.error.sum()) == (16, 18)
    store.declare(OWN | {"name": "study-2"})  # What is computed here must not join them either.
    assert [(own["revision"], own["done"]) for own in store.progress("study-2")] == [(2, 2)]


@pytest.mark.parametrize(
    ("ours", "theirs", "clashes"),
    [
        (1.0, 1 + 9e-7, False),
        (1e-9, 1.00001e-9, True),
        (np.inf, 1e300, True),
        (np.nan, 0.0, True),
        ([np.nan, np.inf, 1, 1e-17], [np.nan, np.inf, 1, -1e-17], False),
        ([1.0, 2], [1.0, 2.1], True),
        ([1.0, 2], [1.0, 2, 3], True),
        ([1.0], 1.0, True),
    ],
)
def test_only_more_than_rounding_is_a_clash(store, other, ours, theirs, clashes):
    filled(store, OWN, [0, 1], value=ours)
    filled(other, OWN, [1, 2], value=theirs)
    assert bool(store.merge(other).clashes) == clashes
    assert store.verify() == []


def test_a_timing_is_no_clash(store, other):
    filled(store, OWN, [0, 1], error=1.0, time=0.1)
    used(filled(other, OWN, error=1.0, time=0.2), unsteady=["time"])
    assert (store.merge(other).cells, names(store)) == (4, ["study"])


@pytest.mark.parametrize(("digest", "expected"), [("a", 1), (None, 1), ("b", 2)])
def test_another_data_file_is_a_clash_without_a_common_cell(store, other, digest, expected):
    used(filled(store, OWN | {"beta": [1, 2]}, places=[0]), {"data.csv": "a"})
    used(filled(other, OWN | {"beta": [1, 2]}, places=[3]), {"data.csv": digest})
    store.merge(other)
    assert is_nothing(store.merge(other))
    assert len(names(store)) == expected


def test_results_outrank_failures_and_bring_their_warnings(store, other, study):
    filled(store, study, [0], [0]).fail(0, [1, 2, 3])
    writer = filled(other, study, [0, 1], [0])
    writer.run.commit([Failure(writer.ids[0], np.array([2]), "p > n", "", is_unmet=True)])
    writer.fail(0, [3, 4], "theirs")
    with other._catalog.write() as connection:
        row = {"configuration_id": writer.ids[0], "start": 0, "stop": 2, "run_id": 1, "text": "!"}
        insert_all(connection, tables.warnings, [row])
    store.merge(other)
    assert store.open("study").status.values.reshape(8, 5)[0].tolist() == [1, 1, 3, 2, 2]
    with store._catalog.read() as connection:
        assert [row[1:4] for row in select(connection, tables.warnings)] == [(1, 2, 2)]
    filled(other, study, [4], [1])
    Writer(store, study).run.commit([Failure(2, np.array([4]), "p > n", "", is_unmet=True)])
    assert "not applicable" in str(store.merge(other))


def test_each_configuration_keeps_the_larger_quota(store, other):
    for own, counts in (store, [4, 9]), (other, [6, 5]):
        writer = Writer(own, OWN)
        rows = [
            {"revision_id": 1, "configuration_id": key, "seeds": count}
            for key, count in zip(writer.ids, counts, strict=True)
        ]
        with own._catalog.write() as connection:
            insert_all(connection, tables.quotas, rows)
    store.merge(other)
    assert (store.open("study").status == 0).sum("seed").values.ravel().tolist() == [6, 9]


def test_damage_is_named_and_stays_behind(store, other, study):
    filled(other, study)
    (shard,) = other.path.rglob("c.0.0")
    shard.write_bytes(b"x" + shard.read_bytes()[1:])
    with pytest.raises(DamageError) as caught:
        store.merge(other)
    assert (caught.value.file, store.progress()[0]["done"]) == (str(shard), 0)
    assert not list(store.path.rglob("c.0.0"))


def test_what_is_no_other_store_is_refused(store, other, study):
    filled(other, study)
    with pytest.raises(NotFoundError, match="no catalog"):
        other.merge(store)
    with pytest.raises(InputError, match="this very store"):
        other.merge(other.path / "catalog.db")
    shutil.move(other.path / "results", other.path / "moved")
    with pytest.raises(InputError, match="does not hold"):
        store.merge(other.path)
    assert not store.path.exists()
    assert store.merge(other.path, results=other.path / "moved").cells == 40


@pytest.mark.parametrize("event", ["gc there", "gc here", "removal", "run"])
def test_it_goes_on_beside_others(store, other, study, monkeypatch, event):
    filled(other, study, [0, 1]).commit(range(8), [2, 3, 4])
    events = {
        "gc there": lambda: other.gc(grace=0),
        "gc here": lambda: store.gc(grace=0),
        "removal": lambda: (store.remove("study"), store.gc(grace=0)),
        "run": lambda: filled(store, study, [1, 2]),
    }
    copy, waiting = copying._copy_files, [events[event]]

    def late(*arguments):
        while waiting:
            waiting.pop()()
        return copy(*arguments)

    monkeypatch.setattr(copying, "_copy_files", late)
    store.merge(other)
    np.testing.assert_array_equal(radii(store.open("study")), known())
    assert store.verify() == []


@pytest.mark.parametrize("step", ["lineage._append", "copying._adopt"])
def test_a_killed_merge_ends_as_it_would_have(store, other, study, step):
    filled(store, study, [0], radius=-1.0)
    other.declare(study | {"seeds": 1})
    filled(other, study, [0, 1]).commit(range(8), [2, 3, 4])
    arguments = {"path": store.path}, other.path, f"invstore.storage.merging.{step}", 2, actors.die
    assert actors.was_killed(actors.start(actors.run_until, *arguments, actors.merge))
    store.merge(other)
    assert (names(store), store.verify()) == (["study", "study-2"], [])
    assert (np.nansum(store.open("study").radius), store.runs().shape[0]) == (-8, 2)
    np.testing.assert_array_equal(radii(store.open("study-2", 2)), known())


def cubes(store):
    for name in names(store):
        yield from (store.open(name, n).value for n in store.revisions(name)["revision"])


def cells(store):
    """Each as its labels and its value."""
    return {own for cube in cubes(store) for own in cube.to_series().dropna().items()}


def test_stores_converge_lose_nothing_and_mix_nothing(tmp_path):
    """Each store has its own value for all cells, and the first cell of all in common."""
    draw, stores = random.Random(0), [Store(tmp_path / name) for name in "abc"]
    worlds = [draw.choice([1.0, 2.0]) for _ in stores]
    for turn in range(5):
        sizes = [10, *draw.sample([20, 30], draw.randrange(3))]
        text = OWN | {"name": draw.choice("xy"), "n": sizes, "seeds": draw.randint(1, 3)}
        filled(stores[turn % 3], text, value=worlds[turn % 3])
    everything = set().union(*map(cells, stores))
    pairs = [(a, b) for a in stores for b in stores if a is not b]
    for _ in range(4):
        draw.shuffle(pairs)
        if all([is_nothing(a.merge(b)) for a, b in pairs]):  # noqa: C419 - each must merge.
            break
    else:
        pytest.fail("They do not converge.")
    for store in stores:
        assert cells(store) == everything
        assert all(cube.min() == cube.max() for cube in map(xr.DataArray.load, cubes(store)))

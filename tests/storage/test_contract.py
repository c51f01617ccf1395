"""What a store must do, whether on SQLite and a folder, on PostgreSQL, or on S3."""

import fsspec
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from invstore import DamageError, InputError, NotFoundError, Store
from invstore.storage import compaction, segments
from tests.servers import PASSWORD
from tests.storage.writer import Writer, known, radii

LONG = np.random.default_rng(0).bytes(1500).hex()  # Too long for an index, even when compressed.


@pytest.fixture
def store(place):
    return Store(**place)


class Results:
    """The store's files, seen from outside."""

    def __init__(self, place):
        url = str(place.get("results", place["path"] / "results"))
        self.fs, self.root = fsspec.url_to_fs(url, use_listings_cache=False)

    def find(self, ending=""):
        return [f for f in self.fs.find(self.root) if ".zarr/" in f and f.endswith(ending)]

    def flip(self, file, byte=9):
        content = bytearray(self.fs.cat_file(file))
        content[byte] ^= 1
        self.fs.pipe_file(file, bytes(content))

    def delete(self, file):
        self.fs.rm_file(file)

    def empty(self, file):
        self.fs.pipe_file(file, b"")

    def truncate(self, file):
        self.fs.pipe_file(file, self.fs.cat_file(file)[:-30])


@pytest.fixture
def results(place):
    return Results(place)


def test_a_run_is_published_verified_and_reused(store, place, results, study):
    done = store.run(study)
    cube = store.open("study")
    xr.testing.assert_identical(xr.open_zarr(done.path), cube)
    assert PASSWORD not in f"{cube.attrs}{store!r}{store._repr_html_()}{store.runs().to_csv()}"
    again = Store(**place).run("study")
    assert (done.computed, again.computed, again.reused, again.path) == (40, 0, 40, done.path)
    assert store.timings("study")["cells"].tolist() == [5] * 8

    (chunk,) = results.find("v1.zarr/radius/c.0.0.0.0")
    results.flip(chunk)
    (damage,) = store.verify(repair=True)
    assert (damage.file.replace("\\", "/").endswith(chunk), damage.cells) == (True, 0)
    assert not results.find("v1.zarr/zarr.json")


def test_of_two_commits_of_a_cell_the_first_counts(store, study):
    first, second = Writer(store, study), Writer(store, study)
    assert first.commit(range(8), [1, 2]) == 16
    assert second.commit(range(8), range(5)) == 24
    assert second.commit([3], [4]) == 0
    assert second.run.news() == {own: [(1, 3)] for own in first.ids}
    assert second.run.news() == {}
    assert_array_equal(radii(store.open("study")), known())
    assert store.runs()["computed"].tolist() == [16, 24]


def test_a_half_finished_grid_tells_its_four_states_apart(store):
    text = {"name": "half", "prior": "gaussian", "beta": [0.25, 1], "n": 10, "seeds": 4}
    writer = Writer(store, text)
    writer.fail(1, [0, 1, 2], reason="any \0 text \udc80")
    writer.commit([1], [1])
    writer.fail(1, [1])
    cube = store.open("half").squeeze()
    assert cube.status.values.tolist() == [[3, 3, 3, 3], [2, 1, 2, 0]]
    assert_array_equal(cube.radius, [[np.nan] * 4, [np.nan, 1001, np.nan, np.nan]])
    summary = cube.invstore.summary()
    assert_array_equal([summary.radius, summary["count"]], [[np.nan, 1001], [0, 1]])
    assert writer.snapshot().counts == (8, 1, 1, 2, 4)
    assert list(writer.snapshot().missing()) == [(writer.ids[1], [(0, 1), (2, 4)])]
    assert store.failures()["first_seed"].tolist() == [0, 2]


def test_queries_find_every_spelling_and_labels_stay_text(store, study):
    labels = ["a_b%", "axbx", "'; DROP TABLE points; --", "<b>", "=1+1", LONG]
    priors = [{"kind": "gaussian", "scale": i + 1, "label": text} for i, text in enumerate(labels)]
    Writer(store, study | {"prior": priors, "beta": 0.1 + 0.2, "n": [10, 1e15]}).commit([1], [2])
    for scale, label in enumerate(labels, 1):
        assert store.query(label=label, n=10).prior_scale.values.tolist() == [scale]
    for beta in 0.3, 0.1 + 0.2, np.float64(0.3), slice(0.3, 0.3), [7, 0.3]:
        found = store.query(beta=beta, n=slice(1e15, None), prior_scale=1, experiment="study")
        assert found.radius.sel(seed=2).values.tolist() == [1002]
    assert "<b>" not in store._repr_html_()


@pytest.mark.parametrize("file", ["c.0.0", "zarr.json"])
def test_damage_names_the_file_and_repair_drops_only_its_cells(store, results, study, file):
    writer = Writer(store, study)
    writer.commit(range(4), range(5))
    for harm in results.flip, results.delete, results.empty, results.truncate:
        before = results.find(file)
        assert writer.commit(range(8), range(5)) == 20
        (path,) = set(results.find(file)) - set(before)
        harm(path)
        with pytest.raises(DamageError) as caught:
            store.open("study").radius.load()
        assert path in str(caught.value).replace("\\", "/")
        assert store.verify() == store.verify(repair=True) == [(*map(str, caught.value.args), 20)]
    assert store.verify() == []
    assert_array_equal(radii(store.open("study")), np.r_[known(4), np.full((4, 5), np.nan)])


def test_repair_keeps_the_sound_blocks_of_a_damaged_segment(store, results, study, monkeypatch):
    monkeypatch.setattr("invstore.storage.shards.BLOCK_ROWS", 8)
    writer = Writer(store, study)
    writer.commit(range(8), range(5))
    results.flip(*results.find("c.0.0"), byte=100)  # A block has 8 numbers and 4 bytes of checksum.
    assert [damage.cells for damage in store.verify(repair=True)] == [8]
    assert store.verify() == []
    assert np.flatnonzero(np.isnan(radii(store.open("study")))).tolist() == list(range(8, 16))
    assert writer.commit(range(8), range(5)) == 8
    assert_array_equal(radii(store.open("study")), known())


def test_a_reader_outlives_compaction_and_gc(store, results, study, monkeypatch):
    monkeypatch.setattr(compaction, "FAN_IN", 3)
    writer = Writer(store, study)
    writer.commit(range(8), [3])
    writer.commit(range(8), [0])
    early = store.open("study")
    for seed in 1, 2, 4:
        writer.commit(range(8), [seed])
    assert len(writer.snapshot().segments) < 5
    assert store.gc().removed == 0
    assert store.gc(grace=0).removed == 6
    assert len(results.find()) == 2
    assert_array_equal(radii(early), np.where([1, 0, 0, 1, 0], known(), np.nan))
    assert_array_equal(radii(store.open("study")), known())
    assert writer.snapshot().extents.first.size == 8
    assert store.timings("study")["seconds"].tolist() == [5] * 8


def test_a_commit_whose_segment_was_collected_writes_it_again(store, results, study, monkeypatch):
    writer, write, collected = Writer(store, study), segments.write, []

    def write_and_collect(*arguments, **options):
        segment = write(*arguments, **options)
        collected.append(store.gc(grace=0).removed)
        return segment

    monkeypatch.setattr(segments, "write", write_and_collect)
    assert writer.commit(range(8), range(5)) == 40
    assert (collected, len(results.find())) == ([1, 0], 2)
    assert_array_equal(radii(store.open("study")), known())


def test_removing_an_experiment_spares_shared_cells_and_frees_the_rest(store, results, study):
    writer = Writer(store, study)
    writer.commit(range(8), range(5))
    store.declare(study | {"name": "part", "prior": "gaussian"})
    store.remove("study")
    with pytest.raises(NotFoundError, match="removed while it ran"):
        writer.commit([0], [7])
    assert store.query().sizes["configuration"] == 4
    store.gc()
    assert Writer(store, study).snapshot().counts.done == 40

    reader = store.open("study")
    store.remove("study")
    store.gc(grace=0)
    assert_array_equal(radii(store.open("part")), known(4))
    with pytest.raises(DamageError):
        reader.load()
    assert Writer(store, study).snapshot().counts.done == 20
    for name in "study", "part":
        store.remove(name)
    store.gc(grace=0)
    assert not results.find()


def test_a_removal_is_undone_whole_until_its_grace_period_is_over(store, study):
    Writer(store, study).commit(range(8), range(5))
    store.declare(study | {"seeds": 6})
    store.remove("study")
    store.gc()
    with pytest.raises(NotFoundError, match="was removed"):
        store.open("study")
    assert (store.query().sizes["configuration"], store.removed()) == (0, ["study"])
    assert store.declare(study | {"beta": 3}).revision == 3
    store.restore("study")
    assert store.revisions("study")["revision"].tolist() == [1, 2, 3]
    assert_array_equal(radii(store.open("study", 1)), known())
    store.remove("study")
    store.gc(grace=0)
    with pytest.raises(NotFoundError, match="no removed experiment"):
        store.restore("study")


def test_a_read_only_store_reads_and_refuses_every_change(store, place, study):
    Writer(store, study).commit(range(8), range(4))
    reader = Store(**place, read_only=True)
    assert_array_equal(radii(reader.query(seed=slice(3))), known(8, 4))
    assert (reader.verify(), reader.plan("study").to_compute) == ([], 8)
    assert reader.plan(study | {"seeds": 6, "beta": [0.25, 1, 3]}).to_compute == 4 * 2 + 8 * 6
    changes = reader.gc, lambda: reader.run("study"), lambda: reader.remove("study")
    for change in *changes, lambda: reader.verify(True), lambda: reader.declare("quickstart"):
        with pytest.raises(InputError, match="read-only"):
            change()


def test_the_catalog_remembers_its_results_and_refuses_a_wrong_place(store, place, study, tmp_path):
    Writer(store, study).commit(range(8), range(5))
    catalog = place.get("catalog", store.path / "catalog.db")
    if "catalog" in place or "results" in place:
        assert_array_equal(radii(Store(tmp_path, catalog=catalog).open("study")), known())
    with pytest.raises(InputError, match="does not hold the results"):
        Store(catalog=catalog, results=tmp_path / "typo").verify(repair=True)
    assert store.experiments()["done"].item() == 40


def test_a_catalog_from_a_newer_release_is_refused(store, place, study):
    store.declare(study)
    with store._catalog.write() as connection:
        connection.exec_driver_sql("UPDATE invstore_format SET version_num = '9999'")
    with pytest.raises(InputError, match="newer release"):
        Store(**place).run(study)


def test_a_dry_run_stores_nothing(store, study):
    Writer(store, study).commit(range(8), range(5))
    plan = store.plan(study | {"seeds": 7, "n": [100, 1000, 5000]})
    assert (plan.revision, plan.to_compute, plan.reused) == (2, 44, 40)
    assert store.revisions("study")["revision"].tolist() == [1]


def test_a_long_array_is_stored_once_and_comes_back_whole(store, study):
    values = np.random.default_rng(0).normal(size=5000).round(6).tolist()
    text = study | {"truth": {"kind": "coefficients", "values": values}}
    for name in "study", "twin":
        store.declare(text | {"name": name})
    setting, n = store.configuration("twin", prior="gaussian(smoothness=2)", beta=1.0, n=1e3)
    assert (setting["truth"]["values"], setting["prior"]["smoothness"], n) == (values, 2, 1000)
    assert store.declaration("study") == text
    assert len(str(store.open("study").attrs)) < 1000
    with store._catalog.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM attachments").scalar() == 1
        plain = connection.exec_driver_sql("SELECT plain FROM settings").all()
    assert len(str(plain)) < 5000

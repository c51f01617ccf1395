"""What `gc` deletes of the published cubes, and when."""

import errno
import shutil
from datetime import timedelta

import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from invstore.storage import collection
from invstore.storage.catalog import Catalog
from tests.storage.writer import Writer, known, radii


@pytest.fixture
def cubes(store, study):
    """Publishes three revisions, and lists the numbers of the cubes that are there."""
    for seeds in 3, 4, 5:
        writer = Writer(store, study | {"seeds": seeds})
        writer.commit(range(8), range(seeds))
        writer.publish()
    return lambda: sorted(int(path.stem[1:]) for path in store.path.glob("results/study/*"))


@pytest.fixture
def days_later(monkeypatch):
    def shift(days):
        then = collection.now() + timedelta(days=days)
        monkeypatch.setattr(collection, "now", lambda: then)

    return shift


def test_superseded_cubes_get_the_grace_period_and_can_be_published_again(store, cubes, days_later):
    days_later(6)
    assert (store.gc(published=True).waiting_cubes, cubes()) == (2, [1, 2, 3])
    days_later(2)
    assert (store.gc().removed_cubes, cubes()) == (2, [3])
    assert_array_equal(radii(xr.open_zarr(store.publish("study", 1))), known(8, 3))
    assert cubes() == [3, 4]
    store.gc(grace=0)
    assert cubes() == [3]


def test_a_removed_experiment_s_cubes_go_on_request_only(store, cubes):
    store.remove("study")
    store.gc(published=True)
    store.gc(grace=0)
    assert cubes() == [1, 2, 3]
    store.gc(grace=0, published=True)
    assert cubes() == []


def test_a_cube_that_is_the_last_copy_of_its_cells_stays(store, cubes):
    shutil.rmtree(store.path / "results/_segments")
    store.verify(repair=True)
    store.publish("study")
    store.gc(grace=0)
    assert cubes() == [1, 2, 3, 4]


@pytest.mark.parametrize("undo", ["restore", "declare"])
def test_an_experiment_that_comes_back_keeps_its_cube(store, study, cubes, undo):
    store.remove("study")
    store.restore("study") if undo == "restore" else store.declare(study)
    store.gc(grace=0, published=True)
    assert cubes() == [3]


def full(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_gc_deletes_before_it_writes_even_to_the_catalog(store, cubes, monkeypatch):
    monkeypatch.setattr(Catalog, "write", full)
    with pytest.raises(OSError, match="No space"):
        store.gc(grace=0)
    assert cubes() == [3]


def test_gc_does_without_merging_if_there_is_no_room(store, cubes, monkeypatch, caplog):
    monkeypatch.setattr("invstore.storage.shards.Shard.write", full)
    done = store.gc(grace=0)
    assert (done.removed_cubes, done.compacted, store.verify()) == (2, 0, [])
    assert "No space" in caplog.text

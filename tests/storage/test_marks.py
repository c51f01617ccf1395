"""A place that lacks the catalog's mark is never written to, repaired or collected."""

import shutil
from contextlib import contextmanager

import pytest
from numpy.testing import assert_array_equal

from invstore import InputError, InvstoreError, Store
from invstore.storage import waiting
from tests.storage.writer import Writer, known, radii


@contextmanager
def unmounted(store):
    folder = store.path / "results"
    disk = folder.rename(store.path / "disk")
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)
    disk.rename(folder)


def changes(store, study):
    wider = study | {"seeds": 9}
    yield from (store.gc, store.verify, lambda: store.verify(repair=True))
    yield from (lambda: store.run(study), lambda: store.declare(wider))


@pytest.mark.parametrize("seeds", [5, 0])
def test_an_unmounted_disk_is_refused_and_nothing_is_lost(store, study, seeds):
    writer = Writer(store, study)
    writer.commit(range(8 * bool(seeds)), range(seeds))
    with unmounted(store) as folder:
        for change in changes(store, study):
            with pytest.raises(InputError, match="Mount it"):
                change()
        assert not list(folder.iterdir())
    store.gc(grace=0)
    assert (store.verify(), store.progress()[0]["done"]) == ([], 8 * seeds)


def test_reading_from_an_unmounted_disk_advises_no_repair(store, study):
    Writer(store, study).commit(range(8), range(5))
    with unmounted(store), pytest.raises(InvstoreError, match="mount it") as caught:
        store.open("study").load()
    assert "verify" not in str(caught.value)


def test_the_disk_of_another_store_is_not_taken_for_this_one_s(store, study, tmp_path):
    Writer(store, study).commit(range(8), range(5))
    Store(tmp_path / "other").declare(study)
    with unmounted(store) as folder:
        shutil.copytree(tmp_path / "other/results", folder, dirs_exist_ok=True)
        with pytest.raises(InputError, match="Mount it"):
            store.verify(repair=True)


def test_half_a_copy_without_the_mark_is_refused(store, study):
    writer = Writer(store, study)
    for seed in 0, 1:
        writer.commit(range(8), [seed])
    with unmounted(store) as folder:
        segment = next(store.path.glob("disk/_segments/*"))
        shutil.copytree(segment, folder / "_segments" / segment.name)
        with pytest.raises(InputError, match="Mount it"):
            store.verify(repair=True)


def test_a_run_commits_nothing_to_a_disk_that_has_gone(store, study, monkeypatch):
    monkeypatch.setattr(waiting, "SECONDS", 0.05)
    writer = Writer(store, study)
    with unmounted(store) as folder:
        with pytest.raises(InvstoreError, match="still mounted"):
            writer.commit(range(8), range(5))
        assert not list(folder.iterdir())
    assert writer.commit(range(8), range(5)) == 40


def test_abandoned_files_that_come_back_are_never_deleted(store, study):
    store.run(study)
    before = set(store.path.glob("results/**/c*"))
    with unmounted(store):
        assert store.abandon() == 40
    assert store.abandon() == 0
    store.gc(grace=0, published=True)
    assert set(store.path.glob("results/**/c*")) == before


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff{", b"[]", b"{}", b'{"catalog": "", "identity": "", "neighbour": 1, "results": 2}'],
)
def test_a_corrupt_note_is_named_and_written_again_once_deleted(store, study, content):
    Writer(store, study).commit(range(8), range(5))
    note = store.path / "results/_owner.json"
    note.write_bytes(content)
    assert_array_equal(radii(store.open("study")), known())
    with pytest.raises(InvstoreError, match=r"_owner\.json is corrupt"):
        store.gc()
    note.unlink()
    assert (store.verify(repair=True), note.exists()) == ([], True)

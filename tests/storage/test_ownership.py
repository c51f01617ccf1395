"""Two catalogs that point at the same results must never cost each other a cell."""

import re
import shutil

import fsspec
import pytest
import sqlalchemy as sql
from numpy.testing import assert_array_equal

from invstore import InputError, Store
from tests.servers import PASSWORD
from tests.storage.writer import Writer, known, radii


def filled(study, **place):
    store = Store(**place)
    writer = Writer(store, study)
    writer.commit(range(8), range(5))
    writer.publish()
    return store


def empty_out(store):
    store.remove("study")
    store.gc(grace=0, published=True)


def assert_whole_and_writable(store):
    assert_array_equal(radii(store.open("study")), known())
    assert store.verify(repair=True) == []


@pytest.fixture(params=["folder", "link", "s3", "s3a", "backup", "pointed", "postgresql"])
def twins(request, tmp_path, study):
    """A store, and a copy of its catalog alone."""
    first, second, kind = tmp_path / "first", tmp_path / "second", request.param
    if kind == "postgresql":
        url = sql.make_url(request.getfixturevalue("new_database")())
        original = filled(study, path=first, catalog=url.render_as_string(False))
        original._catalog._engine.dispose()
        with pytest.importorskip("psycopg").connect(url.render_as_string(False)) as database:
            database.autocommit = True
            database.execute(f"CREATE DATABASE copy_{url.database} TEMPLATE {url.database}")
        copy = url.set(database=f"copy_{url.database}").render_as_string(False)
        return original, Store(second, catalog=copy)
    results = {"folder": tmp_path / "scratch"}.get(kind)
    if kind.startswith("s3"):
        results = request.getfixturevalue("bucket")
    if kind == "link":
        first.mkdir()
        (tmp_path / "scratch").mkdir()
        (first / "results").symlink_to(tmp_path / "scratch")
        if not (first / "results").is_symlink():
            pytest.skip("Wine makes no symbolic links")
    original = filled(study, path=first, results=results)
    if kind == "backup":
        return original, Store(first, catalog=shutil.copy(first / "catalog.db", first / "copy.db"))
    shutil.copytree(first, second, symlinks=True)
    spelt = {"pointed": first / "results", "s3a": str(results).replace("s3:", "s3a:")}
    return original, Store(second, results=spelt.get(kind))


def test_a_copied_catalog_reads_the_results_but_cannot_change_them(twins, study):
    original, copy = twins
    assert_array_equal(radii(copy.open("study")), known())
    changes = copy.gc, lambda: copy.verify(repair=True), lambda: copy.run(study | {"seeds": 6})
    for change in *changes, lambda: empty_out(copy):
        with pytest.raises(InputError, match="belongs to another catalog") as caught:
            change()
        assert PASSWORD not in str(caught.value)
    assert_whole_and_writable(original)


def test_a_copied_catalog_publishes_nothing(tmp_path, study):
    Writer(Store(tmp_path / "a", results=tmp_path / "r"), study).commit(range(8), range(5))
    with pytest.raises(InputError, match="belongs to another catalog"):
        Store(shutil.copytree(tmp_path / "a", tmp_path / "b")).run("study")
    assert not (tmp_path / "r" / "study").exists()


def test_a_new_catalog_cannot_join_results_even_in_an_untouched_copy(tmp_path, study):
    original = filled(study, path=tmp_path / "a")
    copy = shutil.copytree(original.path, tmp_path / "b")
    for path in tmp_path / "new", original.path:
        with pytest.raises(InputError, match="belongs to another catalog"):
            Store(path, results=copy / "results").run(study | {"name": "other"})
    assert Store(tmp_path / "new").experiments().empty


def test_a_copy_with_results_of_its_own_is_independent(tmp_path, study):
    original = filled(study, path=tmp_path / "a" / "store", results=tmp_path / "a" / "scratch")
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b")
    empty_out(Store(copy / "store", results=copy / "scratch"))
    assert not list(copy.glob("scratch/_segments/*"))
    assert_whole_and_writable(original)


def test_a_copy_of_a_bucket_is_independent(tmp_path, bucket, study):
    original = filled(study, path=tmp_path / "a", results=f"{bucket}/a")
    fsspec.filesystem("s3", use_listings_cache=False).copy(f"{bucket}/a/", f"{bucket}/b/", True)
    empty_out(Store(shutil.copytree(original.path, tmp_path / "b"), results=f"{bucket}/b"))
    assert_whole_and_writable(original)


def test_the_clone_of_a_disk_is_refused_once_the_original_has_gone_on(tmp_path, study):
    store = filled(study, path=tmp_path / "a", results=tmp_path / "r")
    file = store.path / "catalog.db"
    clone = file.read_bytes()
    store.run(study | {"seeds": 6})
    file.write_bytes(clone)  # The same inode, as a clone has.
    with pytest.raises(InputError, match="belongs to another catalog"):
        store.gc()


def test_a_catalog_and_its_results_may_each_move_away(tmp_path, study):
    path = filled(study, path=tmp_path / "a").path
    assert_whole_and_writable(Store(path, results=(path / "results").rename(tmp_path / "scratch")))
    assert_whole_and_writable(Store(path.rename(tmp_path / "b")))


def test_a_catalog_restored_beside_its_results_keeps_them(tmp_path, study):
    store = filled(study, path=tmp_path)
    shutil.copy(tmp_path / "catalog.db", tmp_path / "backup.db").replace(tmp_path / "catalog.db")
    assert_whole_and_writable(store)


def test_deleting_the_named_file_hands_the_results_over(tmp_path, study):
    original = filled(study, path=tmp_path / "a", results=tmp_path / "r")
    heir = Store(shutil.copytree(original.path, tmp_path / "b"))
    with pytest.raises(InputError, match=re.escape(f"delete {tmp_path / 'r/_owner.json'}")):
        heir.gc()
    (tmp_path / "r" / "_owner.json").unlink()
    assert_whole_and_writable(heir)
    with pytest.raises(InputError, match=re.escape(f"another catalog, last seen at {heir.path}")):
        original.gc()

"""Paths as users write them, and folders that they may not read."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from invstore import InvstoreError, Store
from invstore.storage import databases, syncing

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes of folders")


@pytest.mark.parametrize("path", ["C:/lab/catalog.db", r"C:\me@lab\c.db", "me@lab/c.db", "a@b.db"])
def test_a_catalog_s_path_is_not_taken_for_a_url(path):
    assert databases.url(path).database == str(Path(path).absolute())


def test_a_file_url_is_the_path_that_it_encodes(tmp_path, study):
    folder = tmp_path / "my lab @ 100%"
    store = Store(catalog=(folder / "c.db").as_uri(), results=(folder / "my results").as_uri())
    assert store.run(study).path == folder / "my results/study/v1.zarr"
    assert Store(folder.as_uri(), catalog=folder / "c.db").verify() == []


@pytest.fixture
def shared():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def as_a_user(folder, modes):
    """With these modes, and as the owner of the folder, who is not root: root may read anything."""
    user = os.geteuid()
    for path in folder, *folder.rglob("*"):
        os.chown(path, user or 65534, -1)
    os.seteuid(user or 65534)
    try:
        for name, mode in modes.items():
            (folder / name).chmod(mode)
        yield
    finally:
        os.seteuid(user)


@posix
@pytest.mark.parametrize("closed", [".", "results", "results/_segments", "results/study"])
def test_what_cannot_be_read_is_an_error_and_never_absent(shared, study, closed):
    store = Store(shared)
    store.run(study)
    with as_a_user(shared, {closed: 0}):
        for ask in [store.verify] + [store.progress, store.query] * (closed == "."):
            with pytest.raises(InvstoreError, match="Permission denied"):
                ask()


@posix
def test_results_may_lie_in_a_folder_that_can_only_be_passed_through(shared, study):
    store = Store(shared, results=shared / "home/results")
    store.run(study)
    with as_a_user(shared, {"home": 0o111}):
        assert store.run(study | {"seeds": 6}).computed == 8


def test_macos_is_asked_to_flush_the_disk_s_own_cache(tmp_path, monkeypatch):
    calls, file = [], tmp_path / "file"
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, call: calls.append(call))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(syncing, "sys", SimpleNamespace(platform="darwin"))
    file.touch()
    syncing.sync(file)
    assert calls == [51]


def test_flushing_keeps_a_last_byte_that_ends_text_on_windows(tmp_path):
    (tmp_path / "chunk").write_bytes(b"\r\n\x1a")
    syncing.sync(tmp_path / "chunk")
    assert (tmp_path / "chunk").read_bytes() == b"\r\n\x1a"

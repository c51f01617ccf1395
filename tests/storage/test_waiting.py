"""Servers that are away, and locks that are held."""

import logging
import signal
import sqlite3
from contextlib import closing, contextmanager

import pytest
from numpy.testing import assert_array_equal

from invstore import InvstoreError, Store, interrupts
from invstore.errors import OutageError
from invstore.execution import backlog, driver
from invstore.storage import commits, groups, waiting
from invstore.storage.ownership import Claim
from tests.servers import Relay
from tests.storage.writer import Writer, known, radii


@pytest.fixture(autouse=True)
def talkative(monkeypatch):
    monkeypatch.setattr(waiting, "QUIET_SECONDS", 0)


@contextmanager
def on_warning(action):
    handler = logging.Handler()
    handler.emit = lambda record: "Waiting" in record.getMessage() and action()
    logging.getLogger("invstore").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("invstore").removeHandler(handler)


@pytest.fixture(params=["postgresql", "s3"])
def far(request, tmp_path):
    """A store with a server behind a relay, and that relay."""
    if request.param == "postgresql":
        with Relay(request.getfixturevalue("new_database")()) as relay:
            yield Store(tmp_path, catalog=relay.url), relay
        return
    bucket, environment = map(request.getfixturevalue, ["bucket", "s3_environment"])
    with Relay(environment["AWS_ENDPOINT_URL"]) as relay:
        once = {"retries": {"total_max_attempts": 1}}
        options = {"endpoint_url": relay.url, "config_kwargs": once}
        request.getfixturevalue("monkeypatch").setattr("s3fs.S3FileSystem.retries", 1)
        yield Store(tmp_path, results=bucket, storage_options=options), relay


def test_a_run_waits_for_a_server_that_is_away_at_any_step(far, study, monkeypatch, caplog):
    store, relay = far
    monkeypatch.setattr(driver, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(backlog, "_MAX_CONFIGURATIONS", 4)

    def cut_before(owner, name):
        def first(*arguments):
            monkeypatch.setattr(owner, name, original)
            relay.cut(60)
            return original(*arguments)

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, first)

    for step in (commits.Run, "_adopt"), (commits.Run, "finish"), (groups, "write"):
        cut_before(*step)
    monkeypatch.setattr(waiting, "checkpoint", lambda: relay.cut(0))  # Back at the first wait.
    done = store.run(study, workers=1)
    assert (done.computed, store.progress()[0]["done"], store.verify()) == (40, 40, [])
    assert caplog.text.count("Going on") >= 2


def test_a_commit_that_was_never_acknowledged_counts_once(store, study, monkeypatch):
    writer, write = Writer(store, study), Claim.write

    @contextmanager
    def deaf(claim):
        with write(claim) as connection:
            yield connection
        if store.progress()[0]["done"]:
            monkeypatch.setattr(Claim, "write", write)
            raise OutageError("gone.")

    monkeypatch.setattr(Claim, "write", deaf)
    writer.commit(range(8), range(5))
    assert writer.run.finish() == 40
    store.gc(grace=0)
    assert_array_equal(radii(store.open("study")), known())


@pytest.mark.parametrize("place", ["sqlite", "postgresql"], indirect=True)
def test_the_wait_for_a_stalled_writer_is_told_bounded_and_ends_at_ctrl_c(
    place, study, monkeypatch, caplog
):
    store = Store(**place)
    store.declare(study)
    with Store(**place)._catalog.write():
        assert store.progress()[0]["pending"] == 40
        with (
            pytest.raises(KeyboardInterrupt),
            interrupts.deferred(),
            on_warning(lambda: signal.raise_signal(signal.SIGINT)),
        ):
            store.remove("study")
        assert "is locked by another process. Waiting for up to 10 minutes" in caplog.text
        monkeypatch.setattr(waiting, "SECONDS", 0.1)
        with pytest.raises(InvstoreError, match=r"locked by another process\. Gave up"):
            store.remove("study")
    assert store.progress()[0]["pending"] == 40


@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM header"])
def test_readers_and_writers_outlast_any_lock_of_sqlite(store, study, lock, caplog):
    store.declare(study)
    with closing(sqlite3.connect(store.catalog, autocommit=True)) as other:
        other.executescript(lock)
        with on_warning(lambda: other.execute("ROLLBACK")):
            store.remove("study")
    assert (store.removed(), "Going on" in caplog.text) == (["study"], True)


def test_what_is_saved_after_ctrl_c_starts_no_long_wait():
    def away():
        raise OutageError("gone.")

    def interrupted():
        try:
            raise KeyboardInterrupt
        finally:
            waiting.patiently(away)

    with pytest.raises(KeyboardInterrupt):
        interrupted()

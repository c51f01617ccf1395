"""Runs that race, stop, die or run out of disk."""

import sys
import time
from functools import partial

import pytest
import xarray as xr

from invstore import InvstoreError, Store
from tests.storage import actors

STUDY = {"name": "study", "prior": "gaussian", "beta": [1, 2], "n": [10, 20, 30], "seeds": 4}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return xr.open_zarr(Store(tmp_path_factory.mktemp("undisturbed")).run(STUDY).path).load()


@pytest.mark.parametrize("place", ["sqlite", "postgresql"], indirect=True)
def test_eight_runs_start_together_on_a_new_store_while_a_reader_polls(place, undisturbed):
    store, counts = Store(**place), [0]
    with actors.pool(8) as pool:
        runs = [pool.submit(actors.run, place, STUDY) for _ in range(8)]
        while not all(run.done() for run in runs):
            found = store.query()
            counts.append(int(found.radius.count()) if "radius" in found else 0)
            time.sleep(0.05)
    assert counts == sorted(counts)
    assert sum(run.result().computed for run in runs) == 24
    assert {run.result().revision for run in runs} == {1}
    for run in runs:
        xr.testing.assert_allclose(xr.open_zarr(run.result().path).radius, undisturbed.radius)
    assert store.verify() == []


@pytest.mark.parametrize(
    ("step", "call", "committed"),
    [
        ("configurations._add_settings", 1, 0),
        ("segments.write", 2, 4),  # Between the Zarr write and the commit.
        ("commits.Run._adopt", 3, 8),  # Inside the transaction.
        ("commits.Run.commit", 1, 4),
        ("groups.write", 1, 24),
        ("files.Folder.move", 1, 24),
    ],
)
def test_a_run_killed_at_any_step_goes_on_where_it_stopped(
    store, undisturbed, step, call, committed
):
    place, step = {"path": store.path}, f"invstore.storage.{step}"
    assert actors.was_killed(actors.start(actors.run_until, place, STUDY, step, call, actors.die))
    done = store.run(STUDY)
    assert (done.reused, done.computed) == (committed, 24 - committed)
    xr.testing.assert_allclose(xr.open_zarr(done.path), undisturbed)
    store.gc(grace=0)
    assert len(list(store.path.glob("results/_segments/*"))) == 1


def test_a_suspended_run_resumes_after_another_has_finished_its_cells(store, undisturbed):
    place, barrier = {"path": store.path}, actors.CONTEXT.Barrier(2, timeout=120)
    step, pause = "invstore.storage.segments.write", partial(actors.pause, barrier)
    process = actors.start(actors.run_until, place, STUDY, step, 2, pause)
    barrier.wait()
    try:
        assert store.run(STUDY).computed == 20
        store.gc(grace=0)
    finally:
        barrier.wait()
    process.join()
    assert process.exitcode == 0
    assert store.runs()["computed"].tolist() == [4, 20]
    xr.testing.assert_allclose(store.open("study"), undisturbed)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on the size of files")
def test_a_full_disk_is_an_error_that_names_the_file_and_loses_nothing(store):
    store.run(STUDY)
    wider = STUDY | {"seeds": 3000}
    with actors.pool(1) as pool, pytest.raises(InvstoreError, match=r"_segments/\w+\.zarr: File"):
        pool.submit(actors.run_on_a_full_disk, {"path": store.path}, wider, 2**19).result()
    assert store.verify() == []
    assert len(list(store.path.glob("results/_segments/*"))) == 1
    assert store.run(wider).reused == 24

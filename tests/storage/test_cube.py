"""Commits of known numbers, read back through the lazy cube and the published one."""

import ntpath
import shutil
import sys

import dask
import numpy as np
import pytest
import xarray as xr

from invstore.storage import names
from invstore.storage.outcomes import Result
from tests.storage.writer import Writer


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr("invstore.storage.tiles._LONG", 2)
    monkeypatch.setattr("invstore.storage.cube._TILE_CELLS", 24)
    monkeypatch.setattr("invstore.storage.cube._TILE_SEEDS", 8)
    monkeypatch.setattr("invstore.storage.shards.BLOCK_ROWS", 4)


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("seeds", [list(range(12)), [0, 1, 2, 5, 7, 8, 20, 21, 22, 100]])
def test_overlapping_commits_read_back_as_a_plain_array_would(store, study, seeds):
    rng, writer = np.random.default_rng(0), Writer(store, study | {"seeds": seeds})
    done, seeds = np.zeros((8, len(seeds)), bool), np.array(seeds)
    for _ in range(5):
        places, columns = (np.sort(rng.choice(n, n // 2, replace=False)) for n in done.shape)
        assert writer.commit(places, seeds[columns]) == (~done[np.ix_(places, columns)]).sum()
        done[np.ix_(places, columns)] = True
    expected = np.where(done, 1000 * np.arange(8)[:, None] + seeds, np.nan).reshape(2, 2, 2, -1)
    cube = store.open("study")
    np.testing.assert_array_equal(cube.status, done.reshape(expected.shape))
    for key in [..., np.s_[1, 0, 1, 9], np.s_[:, ::-1, 0, 1::3], np.s_[..., [9, 2]], np.s_[:0]]:
        np.testing.assert_array_equal(cube.radius[key], expected[key])
    xr.testing.assert_equal(xr.open_zarr(writer.publish()), cube)


def test_an_open_cube_keeps_its_snapshot(store, study):
    writer = Writer(store, study)
    writer.commit([0], [0])
    before = store.open("study")
    writer.commit([0], [1])
    assert (before.radius.count(), store.open("study").radius.count()) == (1, 2)


def test_opening_computes_nothing_and_a_slice_reads_only_its_segment(store, study):
    writer = Writer(store, study)
    writer.commit(range(4), range(5))
    shutil.rmtree((store.path / "results") / "_segments")
    writer.commit(range(4, 8), range(5))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        cube = store.open("study")
        repr(cube)
    assert cube.radius[1, 0, 0].values.tolist() == [4000, 4001, 4002, 4003, 4004]
    assert (cube.status == 1).all()


def test_plain_xarray_reads_the_published_cube_with_all_its_labels(store, study):
    published = xr.open_zarr(store.run(study | {"truth": ["power", "oscillating"]}).path)
    cube = store.open("study")
    xr.testing.assert_identical(published, cube)
    assert published.radius.dims == ("truth", "prior", "beta", "n", "seed")
    assert published.prior_smoothness.values.tolist() == [1, 2]
    assert published.status.dtype == np.int8
    assert all("long_name" in variable.attrs for variable in published.data_vars.values())


def test_a_cube_is_published_once_and_never_overwritten(store, study):
    writer = Writer(store, study)
    writer.commit([0], [0])
    first, again = writer.publish(), writer.publish()
    writer.commit([0], [1])
    assert [path.name for path in (first, again, writer.publish())] == [
        f"v{number}.zarr" for number in (1, 1, 2)
    ]
    assert xr.open_zarr(first).radius.count() == 1
    assert len(list(first.parent.iterdir())) == 2


def model(rng, prior, beta, n, N):
    return {"r": 0}


def published_and_opened(store):
    study = {"name": "own", "model": model, "prior": "p", "beta": 1, "seeds": 1}
    writer = Writer(store, study | {"n": [10, 20], "N": [1, 2, 3]})
    given = ["R", "r", "P(x>0)", "Seed", "nul", "a:b", "last."]
    values = {name: np.array([1.0 * i]) for i, name in enumerate(given)}
    writer.run.commit([Result(own, np.arange(1), values, 1.0) for own in writer.ids])
    path = writer.publish()
    assert not store.verify()
    return xr.open_zarr(path), store.open("own")


def test_any_names_are_published_and_kept_where_the_disk_holds_them(store):
    published, cube = published_and_opened(store)
    assert (cube.R.sel(N=2, n=10).values, cube.r.sel(N=2, n=10).values) == (0, 1)
    exact = {
        k: v.attrs["exact_name"] for k, v in published.variables.items() if "exact_name" in v.attrs
    }
    xr.testing.assert_equal(published.rename(exact), cube)
    assert not (exact and sys.platform == "linux")


def test_on_a_disk_like_windows_the_built_in_names_win(store, monkeypatch):
    def is_made(parent, name):
        return not ntpath.isreserved(f"./{name}") and made(parent, name.lower())

    made = names._is_made
    monkeypatch.setattr(names, "_is_made", is_made)
    published, _ = published_and_opened(store)
    assert {*published.data_vars} == {
        "R_",
        "r",
        "P_x_0_",
        "Seed_",
        "nul_",
        "a_b",
        "last_",
        "status",
    }
    assert published.R_.dims == ("N_", "prior", "beta", "n", "seed")
    assert published.P_x_0_.sel(N_=2, n=10).values == 2
    assert published.N_.attrs == {"exact_name": "N"}

import shutil

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from invstore import InputError, InvstoreError, Store
from tests.analysis.cubes import as_query, by_labels, cube, no_computing, store


@pytest.mark.parametrize("chunks", [None, {"seed": 3, "n": 4}])
def test_means_and_errors_are_those_of_the_seeds_with_a_result(chunks):
    cells = cube(noise=0.5)
    cells = cells.where(
        (np.random.default_rng(2).random(cells.radius.shape) < 0.7) & (cells.seed > 3).values
    )
    found = (cells.chunk(chunks) if chunks else cells).invstore.summary()
    np.testing.assert_allclose(found.radius, np.nanmean(cells.radius, -1))
    np.testing.assert_allclose(found.radius_se, stats.sem(cells.radius, -1, nan_policy="omit"))
    np.testing.assert_array_equal(found["count"], np.isfinite(cells.radius).sum("seed"))


def test_a_small_spread_about_a_large_mean_is_not_cancelled():
    cells = xr.Dataset({"x": ("seed", 1e9 + np.array([0.0, 1, 2, 3]))}).chunk(seed=3)
    assert float(cells.invstore.summary().x_se) == pytest.approx((5 / 12) ** 0.5)


def test_a_pending_cell_is_not_counted_and_is_no_zero():
    half = store().open("half").invstore.summary().compute()
    full = store().open("study").sel(beta=[1, 2]).compute()
    assert half["count"].isel(prior=0).values.tolist() == [[0, 20, 20, 20, 20, 20, 0]] * 2 + [
        [0] * 7
    ]
    assert half.error.sel(beta=3).isnull().all()
    assert half.error_se.sel(beta=3).isnull().all()
    np.testing.assert_allclose(half.error.sel(beta=[1, 2], n=full.n), full.error.mean("seed"))


@pytest.mark.parametrize("seed", [3, [3]])
def test_one_seed_is_its_own_mean_and_has_no_error(seed):
    cells = store().open("study")
    found = cells.sel(seed=seed).invstore.summary()
    np.testing.assert_array_equal(found.error, cells.error.sel(seed=3))
    assert found.error_se.isnull().all()
    assert (found["count"] == 1).all()


def test_one_configuration_and_one_variable_have_a_summary():
    cells = store().open("study")[["error"]].isel(prior=0, beta=0, n=0)
    found = cells.invstore.summary()
    assert float(found.error) == pytest.approx(cells.error.values.mean())
    assert found["count"] == 20


def test_a_query_has_the_summary_of_its_cube():
    cells = cube(noise=0.5)
    found = by_labels(as_query(cells).invstore.summary())
    np.testing.assert_allclose(found.radius_se, stats.sem(cells.radius, -1))


def test_nothing_is_read_until_values_are_asked_for():
    with no_computing():
        cells = store().open("study").sel(beta=[1, 2]).isel(seed=slice(10))
        cells = cells.where(cells.error < 1)
        for shaped in (cells, as_query(cells)):
            results = [
                shaped.invstore.summary(),
                shaped.invstore.compare("gaussian(smoothness=1)"),
                shaped.invstore.sample_size(0.01),
            ]
            assert all("dask.array" in result._repr_html_() + repr(result) for result in results)


def test_no_file_of_results_is_opened_until_values_are_asked_for(tmp_path):
    shutil.copy(store().path / "catalog.db", tmp_path)
    bare = Store(tmp_path)
    for cells in (bare.open("study").sel(beta=1), bare.query(beta=1).sel(seed=[0, 1])):
        means = cells.invstore.summary()
        assert "radius_se" in means._repr_html_() + cells._repr_html_() + bare._repr_html_()
        with pytest.raises(InvstoreError, match="is not there"):
            means.compute()


def test_a_summary_cannot_be_summarised_again():
    with pytest.raises(InputError, match="has no seed"):
        cube().invstore.summary().invstore.summary()


def test_a_constant_has_no_error():
    assert xr.Dataset({"x": ("seed", [0.1] * 7)}).chunk(seed=3).invstore.summary().x_se == 0

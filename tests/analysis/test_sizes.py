import numpy as np
import pytest
import xarray as xr

from invstore import InputError
from tests.analysis.cubes import as_query, by_labels, cube, store


def test_a_power_law_is_inverted_and_marked_beyond_the_sizes_that_were_run():
    targets = np.array([0.5, 0.02, 1e-4])
    found = cube([0.2]).chunk(n=4).invstore.sample_size(targets).sel(prior="a", beta=1)
    for name in ("n", "n_low", "n_high"):
        np.testing.assert_allclose(found[name], targets**-5)
    assert found.extrapolated.values.tolist() == [True, False, True]


@pytest.mark.parametrize("target", [0.5, 0.02, 1e-4])
def test_the_interval_covers_the_true_size(target):
    cells = cube([0.2] * 300, noise=0.3, labels=map(str, range(300))).sel(beta=1)
    found = cells.invstore.sample_size(target)
    assert ((found.n_low < target**-5) & (found.n_high > target**-5)).mean() > 0.93
    assert ((found.n_low < found.n) & (found.n < found.n_high)).all()
    needed = np.ptp(np.quantile(np.log(found.n.values), [0.025, 0.975]))
    assert np.log(found.n_high / found.n_low).median() < 2.5 * needed


def test_an_extrapolation_allows_for_a_slope_that_still_moves():
    cells = store().open("study").sel(prior="gaussian(smoothness=1)", beta=1)
    target = float(cells.radius.sel(n=10**12).mean())
    found = cells.sel(n=slice(10**10)).invstore.sample_size(target)
    assert found.extrapolated
    assert 10**11.5 < found.n_low < 10**12 < found.n_high < 10**12.5


def test_a_curve_that_dips_and_rises_again_reaches_the_target_when_it_stays():
    cells = cube([0], sizes=[10, 100, 1000, 10_000]).sel(prior="a", beta=1)
    cells["radius"] = cells.radius * xr.DataArray([4, 0.5, 2, 0.5], dims="n")
    assert float(cells.invstore.sample_size(1).n) == pytest.approx(10**3.5)


def test_a_flat_curve_never_reaches_a_target_below_it():
    assert (cube([0]).invstore.sample_size(0.5).n == np.inf).all()


def test_a_logarithmic_rate_is_continued_as_a_power_of_log_n():
    cells = cube([1], base="log n")
    cells["radius"] = xr.ones_like(cells.radius) / np.log(cells.n)
    found = cells.invstore.sample_size([0.01, 1e-5]).isel(prior=0, beta=0)
    np.testing.assert_allclose(found.n, [np.exp(100), np.inf])


def test_pending_sizes_are_skipped_and_one_seed_has_no_interval():
    found = store().open("half").sel(seed=0).invstore.sample_size(0.05).compute()
    full = store().open("study").sel(seed=0, beta=1).invstore.sample_size(0.05)
    np.testing.assert_allclose(found.n.sel(beta=1), full.n)
    assert found.n.sel(beta=3).isnull().all()
    assert found.n_low.isnull().all()


def test_a_ragged_query_has_a_size_for_each_setting():
    query = as_query(cube([0.2, 0.25]), lambda cells: (cells.prior == "a") | (cells.n > 10**8))
    found = by_labels(query.invstore.sample_size(0.01).rename(n="size")).sel(beta=1)
    np.testing.assert_allclose(found["size"], [1e10, 1e8])
    assert found.extrapolated.values.tolist() == [False, True]


@pytest.mark.parametrize("target", [0, -1, np.nan, "radius", [], None])
def test_a_target_is_a_positive_number(target):
    with pytest.raises(InputError, match="target must be"):
        cube().invstore.sample_size(target)

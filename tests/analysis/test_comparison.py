import numpy as np
import pytest
import xarray as xr
from scipy import stats

from invstore import InputError
from tests.analysis.cubes import as_query, by_labels, cube, store


def test_a_ratio_and_its_error_come_from_the_seeds_that_both_have():
    cells = cube(noise=0.3).isel(beta=0, n=0)
    cells = cells.where(cells.seed != xr.DataArray([0, 1], dims="prior"))
    base, own = cells.radius.values[:, 2:]
    ratio = own.mean() / base.mean()
    found = cells.chunk(seed=7).invstore.compare("a")
    np.testing.assert_allclose(found.radius, [1, ratio])
    np.testing.assert_allclose(found.radius_se, [0, stats.sem(own - ratio * base) / base.mean()])
    assert found["count"].values.tolist() == [19, 18]


def test_errors_match_the_spread_of_repeats_that_share_most_of_their_noise():
    rng = np.random.default_rng(3)
    values = rng.gamma(4, size=(1000, 30)) * rng.normal([[[1]], [[1.5]]], 0.05, (2, 1000, 30))
    cells = xr.Dataset({"x": (("prior", "repeat", "seed"), values)}, {"prior": ["a", "b"]})
    for found in (cells.invstore.compare("a"), cells.invstore.summary()):
        found = found.sel(prior="b")
        assert float(found.x_se.mean() / found.x.std()) == pytest.approx(1, abs=0.07)


def test_any_dimension_may_hold_the_baseline():
    found = cube().invstore.compare({"beta": 2})
    np.testing.assert_allclose(found.radius.sel(beta=1), 0.5)


def test_a_stored_grid_is_compared_by_a_parameter_after_a_selection():
    cells = store().open("half").isel(prior=[2, 1])
    found = cells.invstore.compare({"prior_smoothness": 1}).compute()
    means = store().open("study").error.sel(beta=[1, 2]).mean("seed").values
    np.testing.assert_allclose(found.error[0, :2, 1:6], means[2] / means[1])
    assert found.error.sel(beta=3).isnull().all()


def test_in_a_query_each_configuration_meets_the_baseline_of_its_own_size():
    def keep(cells):
        return (cells.prior == "b") | (cells.n > 10**6)

    cells = cube(noise=0.3)
    found = by_labels(as_query(cells, keep).invstore.compare("a")).sel(prior="b")
    expected = cells.where(keep(cells)).invstore.compare("a").sel(prior="b")
    assert found.radius.isnull().sum() == 6
    for name in ("radius", "radius_se", "count"):
        np.testing.assert_allclose(found[name], expected[name])


def test_a_kind_with_two_variants_is_no_baseline():
    query = as_query(store().open("study"))
    query = query.assign_coords(prior=query.prior_kind)
    with pytest.raises(InputError, match=r"3 baselines.*prior_smoothness"):
        query.invstore.compare("gaussian")


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        ("c", "no prior c. Choose from a, b"),
        ({"beta": 3}, "no beta 3. Choose from 1, 2"),
        ({"beat": 1}, "Did you mean beta"),
        ({"prior": "a", "beta": 1}, "one dimension"),
    ],
)
def test_a_baseline_that_is_not_there_is_refused(baseline, message):
    with pytest.raises(InputError, match=message):
        cube().invstore.compare(baseline)

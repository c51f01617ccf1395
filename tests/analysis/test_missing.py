"""Values that are NaN or infinite, and seeds that nobody asked for."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from invstore.analysis.plots import charts
from invstore.analysis.plots.panels import arrange
from tests.analysis.cubes import SIZES, as_query, by_labels, cube, own


def sifted():
    """The bias is the seed. Method b has it from seed 2, and c never."""
    cells = own({"bias": lambda g: g.seed, "time": lambda g: 1}, method=["a", "b", "c"])
    return cells.assign(bias=cells.bias.where(cells.seed >= xr.DataArray([0, 2, 9], dims="method")))


def test_each_variable_has_its_own_count():
    means, ratios = sifted().invstore.summary(), sifted().invstore.compare("b")
    assert means.bias_count.values.tolist() == [4, 2, 0]
    assert ratios.bias_count.values.tolist() == [2, 2, 0]
    assert means.time_count.values.tolist() == means["count"].values.tolist() == [4, 4, 4]


def test_tables_show_a_count_only_for_a_variable_that_misses_values(printed, page):
    query = sifted().rename_dims(method="configuration").drop_indexes("method")
    for done in (printed(sifted(), "summary"), printed(query, "query")):
        assert done.out.split("\n")[0].split()[-2:] == ["count", "bias_count"]
        assert "Left out: 2 missing values of bias. See bias_count." in done.err
    assert "Left out: 2 missing values of bias" in page(sifted())
    whole = printed(sifted(), "summary", "method=a,c")
    assert ("_count" in whole.out, whole.err) == (False, "")


def test_an_infinite_value_gives_no_finite_mean_or_ratio_and_is_named(printed):
    cells = own({"x": lambda g: 1}, method=["a", "up", "both"])
    cells.x[1:, 0], cells.x[2, 1] = np.inf, -np.inf
    np.testing.assert_array_equal(cells.invstore.summary().x, [1, np.inf, np.nan])
    np.testing.assert_array_equal(cells.invstore.compare("a").x, [1, np.inf, np.nan])
    assert cells.invstore.compare("up").x.isnull().all()
    assert "Not finite: x in 2 of the rows" in printed(cells, "summary").err


def test_a_value_that_is_missing_or_spoils_its_mean_unsettles_the_verdict(printed):
    cells = cube([0.2] * 4).isel(beta=[0])
    cells.radius[:3, 0, -1, 0] = [np.nan, np.inf, -1e9]
    for found in cells.invstore.rates(), by_labels(as_query(cells).invstore.rates()):
        assert found.verdict.values.ravel().tolist() == ["unsettled"] * 3 + ["agrees"]
        assert found.missing.values.ravel().tolist() == [1, 0, 0, 0]
        assert found.unusable.values.ravel().tolist() == [0, 20, 20, 0]
    ((title, _),) = arrange(charts.rates(cells, None), None).panels
    assert title.endswith("values left out: a, b, c")
    done = printed(cells, "sample-size", "--target", "0.01")
    assert done.out.split("\n")[0].split()[-2:] == ["missing", "unusable"]
    assert "1 missing values of radius.\nLeft out: 40 cells whose mean radius is inf" in done.err


def ragged(cells, seeds):
    """As under a precision, with so many seeds for each configuration."""
    declared = cells.seed < seeds
    status = cells.status.where(declared, 4)
    return cells.assign(radius=cells.radius.where(declared), status=status).drop_vars("covered")


def test_seeds_past_a_configurations_own_count_are_not_missing(printed):
    seeds = xr.DataArray([[5, 20], [12, 7]], dims=("prior", "n"))
    cells = ragged(cube(noise=0.01, sizes=[10**4, 10**12]).isel(beta=0), seeds)
    values, means = cells.radius.values, cells.invstore.summary()
    np.testing.assert_allclose(means.radius_se, stats.sem(values, -1, nan_policy="omit"))
    assert (
        means.radius_count.values.tolist()
        == means["count"].values.tolist()
        == seeds.values.tolist()
    )
    ratios = cells.invstore.compare("a").sel(prior="b")
    assert ratios["count"].values.tolist() == [5, 7]
    assert ratios.radius[1] == pytest.approx(values[1, 1, :7].mean() / values[0, 1, :7].mean())
    found = cells.invstore.rates()
    assert (found.needs.values.tolist(), found.missing.sum()) == (["larger n"] * 2, 0)
    assert printed(cells, "compare", "--baseline", "a").err == ""


def test_the_interval_of_a_rate_covers_when_each_size_has_its_own_count_of_seeds():
    cells = cube([0.2] * 500, seeds=120, noise=0.3, labels=map(str, range(500)), sizes=SIZES[::4])
    found = ragged(cells, xr.DataArray([120, 60, 30], dims="n")).invstore.rates()
    assert 0.93 < ((found.exponent_low < 0.2) & (found.exponent_high > 0.2)).mean() < 0.98

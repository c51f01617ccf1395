import numpy as np
import pytest
import xarray as xr
from scipy import stats

from invstore import InputError, Store
from tests.analysis.cubes import SIZES, STUDY, as_query, by_labels, cube, store


def slope(sizes, means):
    return -np.polyfit(np.log(np.array(sizes, float)), np.log(means), 1)[0]


def test_a_pure_power_has_its_exponent_everywhere():
    found = cube([0.2, 0.3]).invstore.rates()
    assert found.exponent.dims == ("prior", "beta")
    assert not {"n", "seed"} & {*found.coords, *found.dims}
    for name in ("exponent_low", "exponent_high", "first_half", "second_half", "local_exponent"):
        np.testing.assert_allclose(found[name].sel(prior="b"), 0.3)
    np.testing.assert_allclose(found.n_mid, 10 ** np.arange(4.5, 12))


def test_the_interval_is_that_of_leaving_each_seed_out_and_longer_on_the_skewed_side():
    cells = cube(noise=0.5, seeds=8).isel(prior=0, beta=0)
    values = cells.radius.values
    without = np.array([slope(SIZES, np.delete(values, i, 1).mean(1)) for i in range(8)])
    expected = stats.t.interval(0.95, 7, slope(SIZES, values.mean(1)), (7 * without.var()) ** 0.5)
    shift = stats.skew(-without, bias=False) * (2 * stats.t.ppf(0.975, 7) ** 2 + 1) / (6 * 8**0.5)
    expected += np.sort([0, shift]) * (7 * without.var()) ** 0.5
    found = cells.chunk(seed=3, n=4).invstore.rates()
    np.testing.assert_allclose([found.exponent_low, found.exponent_high], expected)


def repeats(seeds):
    """1,000 independent studies, one for each prior and beta."""
    return cube([0.2] * 500, seeds=seeds, noise=0.3, labels=map(str, range(500)))


@pytest.mark.parametrize("seeds", [3, 40])
def test_the_interval_covers_the_true_exponent_as_often_as_it_says(seeds):
    found = repeats(seeds).invstore.rates()
    assert 0.93 < ((found.exponent_low < 0.2) & (found.exponent_high > 0.2)).mean() < 0.98


def test_the_interval_covers_when_one_size_has_a_long_tail():
    cells = repeats(40)
    tail = np.random.default_rng(4).lognormal(-0.5, 1, cells.radius.shape)
    cells["radius"] = cells.radius.where(cells.n > 10**4, cells.radius * (tail + 1) / 2)
    found = cells.sel(n=[10**4, 10**12]).invstore.rates()
    assert 0.92 < ((found.exponent_low < 0.2) & (found.exponent_high > 0.2)).mean() < 0.98


def test_a_size_with_two_seeds_does_not_borrow_the_certainty_of_the_others():
    cells = repeats(40)
    found = cells.where((cells.n < 10**12) | (cells.seed < 2)).invstore.rates()
    assert ((found.exponent_low < 0.2) & (found.exponent_high > 0.2)).mean() > 0.93


@pytest.mark.parametrize(
    ("largest", "verdicts"), [(10**7, "agrees slower"), (9 * 10**6, "unsettled unsettled")]
)
def test_an_extrapolated_verdict_needs_three_decades(largest, verdicts):
    cells = cube([0.2], sizes=[10**4, 10**5, 10**6, largest]).isel(prior=0, beta=0)
    assert [cells.invstore.rates(predicted=p).verdict for p in (0.2, 0.4)] == verdicts.split()


def test_each_half_has_its_own_exponent():
    cells = cube([0.2])
    cells["radius"] = cells.radius * np.maximum(cells.n / 1e8, 1) ** -0.01
    found = cells.invstore.rates()
    np.testing.assert_allclose([found.first_half, found.second_half - 0.01], 0.2)


def test_a_logarithmic_rate_is_fitted_as_such_and_never_extrapolated():
    cells = cube([0.5, 1], base="log n")
    cells["radius"] = xr.ones_like(cells.radius) * np.log(cells.n) ** -0.5
    found = cells.invstore.rates().sel(beta=1)
    np.testing.assert_allclose(found.exponent, 0.5)
    assert found.verdict.values.tolist() == ["unsettled", "unsettled"]


def test_a_variable_without_a_theorem_or_without_values_has_no_verdict():
    cells = cube()
    assert (cells.invstore.rates("covered").verdict == "no_theory").all()
    found = cells.where(cells.prior == "a").chunk().invstore.rates().sel(prior="b")
    assert found.exponent.isnull().all()
    assert (found.verdict == "unsettled").all()
    assert (found["count"] == 0).all()


def test_a_conjecture_is_matched_by_its_labels():
    conjecture = xr.DataArray([0.1, 0.3], {"prior": ["c", "b"]})
    found = cube([0.2, 0.3, 0.4]).invstore.rates(predicted=conjecture).sel(beta=1)
    assert found.verdict.values.tolist() == ["no_theory", "agrees", "faster"]


@pytest.mark.parametrize(
    "choose",
    [
        lambda cells: cells.isel(n=[4, 0, 2]),
        lambda cells: cells.isel(seed=slice(None, None, -3)),
        lambda cells: cells.sel(prior="gaussian(smoothness=1)", beta=2),
        lambda cells: cells.sel(seed=7),
        lambda cells: cells.where(cells.n > 10**8),
        lambda cells: cells.where((cells.seed < 9) | (cells.n > 10**9)).transpose(),
    ],
)
def test_a_selection_is_fitted_on_its_own_cells(choose):
    cells = choose(store().open("study"))
    found = cells.invstore.rates("error")
    last = {name: -1 for name in ("prior", "beta") if name in cells.dims}
    means = cells.error.isel(last).compute()
    means = (means.mean("seed") if "seed" in means.dims else means).dropna("n")
    assert float(found.exponent.isel(last)) == pytest.approx(slope(means.n, means))
    assert bool(found.exponent_low.isel(last).isnull()) == ("seed" not in cells.dims)


def test_a_curve_whose_seeds_were_sifted_by_failures_gets_no_verdict():
    cells = cube((0.2, 0.2, 0.2), noise=0.01)
    for prior, seeds, status in ("a", slice(5), 2), ("b", slice(None), 2), ("c", slice(5), 0):
        cells.status.loc[prior, :, 10**12, seeds] = status
    cells["radius"] = cells.radius.where(cells.status == 1)
    of_query = by_labels(as_query(cells).invstore.rates().verdict)
    for verdicts in cells.invstore.rates().verdict, of_query:
        assert verdicts.sel(beta=1).values.tolist() == ["unsettled", "agrees", "agrees"]


def test_a_half_finished_grid_has_the_rates_of_its_finished_part():
    half = store().open("half").invstore.rates("error").drop_dims("n_mid")
    full = store().open("study").invstore.rates("error").drop_dims("n_mid")
    xr.testing.assert_allclose(half.sel(beta=[1, 2]), full.sel(beta=[1, 2]))


def test_true_theorems_are_not_refuted_on_a_short_range_or_for_heat(tmp_path):
    prior = {"kind": "gaussian", "smoothness": 2}
    sizes = [10**power for power in (2, 3, 4, 8, 12)]
    study = STUDY | {"operator": ["volterra", "heat"], "prior": prior, "beta": 2, "n": sizes}
    Store(tmp_path).run(study, workers=1)
    cells = Store(tmp_path).open("study").squeeze()
    assert cells.isel(n=slice(3)).invstore.rates("error").verdict.isin("agrees").all()
    heat = cells.invstore.rates("error").sel(operator="heat")
    means = cells.error.sel(operator="heat").mean("seed")
    assert float(heat.exponent) == pytest.approx(slope(np.log(sizes), means))
    assert (heat.base, heat.predicted) == ("log n", 1)
    assert heat.verdict == "agrees"


def test_a_ragged_query_has_the_rates_of_its_cube():
    def keep(cells):
        return (cells.n >= 10**6 * cells.beta) | ((cells.prior == "a") & (cells.n != 10**5))

    cells = cube(noise=0.2)
    query = as_query(cells, keep)
    # Which experiment holds a configuration does not cut its curve in two.
    found = query.assign_coords(experiment=query.n % 7).invstore.rates()
    expected = cells.where(keep(cells)).invstore.rates().drop_dims("n_mid")
    assert found.exponent.dims == ("setting",)
    np.testing.assert_array_equal(found.n_mid.notnull(), found.local_exponent.notnull())
    found = by_labels(found.drop_dims("n_step")).drop_vars("experiment")
    xr.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda cells: cells.invstore.rates("radios"), "Did you mean radius"),
        (lambda cells: cells.invstore.rates(tolerance=-1), "tolerance"),
        (lambda cells: cells[["status"]].invstore.rates(), "no cell has a result"),
        (lambda cells: cells.invstore.rates(predicted=cells.n), "not vary with n"),
        (lambda cells: cells.isel(n=0).invstore.rates(), "two sample sizes"),
        (lambda cells: cells.isel(n=[0, 0, 1]).invstore.rates(), "same coordinates"),
        (lambda cells: as_query(cells).isel(configuration=[0, 0]).invstore.rates(), "same coord"),
        (lambda cells: as_query(cells).isel(configuration=[]).invstore.rates(), "no cell"),
        (lambda cells: cells.isel(seed=[]).invstore.rates(), "no cell"),
    ],
)
def test_what_has_no_rate_is_refused_with_the_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(cube())


def test_the_interval_of_a_local_exponent_covers_as_often_as_it_says():
    found = repeats(20).invstore.rates()
    assert 0.94 < ((found.local_low < 0.2) & (found.local_high > 0.2)).mean() < 0.97


def test_a_prior_without_the_variable_has_no_theory_for_it():
    cells = cube()
    cells["error"], cells["radius"] = cells.radius, cells.radius.where(cells.prior == "a")
    found = cells.chunk().invstore.rates().sel(beta=1)
    assert found.verdict.values.tolist() == ["agrees", "no_theory"]
    assert found.source.sel(prior="b") == "this prior has no radius"
    assert (cells.drop_vars("radius").invstore.rates().verdict == "agrees").all()


def test_a_chain_that_did_not_mix_gives_no_verdict():
    cells = cube([0.2] * 3)
    ess = xr.DataArray([np.nan, 400, 400], dims="prior") * xr.ones_like(cells.radius)
    cells["ess"] = ess.where((cells.prior != "c") | (cells.seed > 0) | (cells.n > 10**4), 2)
    found = cells.chunk().invstore.rates().sel(beta=1)
    assert found.verdict.values.tolist() == ["agrees", "agrees", "unsettled"]
    np.testing.assert_array_equal(found.ess, [np.nan, 400, 2])

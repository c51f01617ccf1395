import numpy as np
import pytest
import xarray as xr

from invstore import InputError
from tests.analysis.cubes import as_query, by_labels, cube, store


def shaped(factor, exponent=0.2, **options):
    """One curve, whose mean is n^(−exponent) times the factor."""
    cells = cube([exponent], **options).isel(prior=0, beta=0)
    return cells.assign(radius=cells.radius * factor(cells.n.astype(float)))


@pytest.mark.parametrize(
    "factor",
    [
        lambda n: 1,
        lambda n: np.log(n) ** 0.5,
        lambda n: 1 / np.log(n),
        lambda n: 1 + 3 * n**-0.1,
        lambda n: 1 + 0.2 * np.sin(2 * np.log(n)),
    ],
)
def test_the_extrapolated_interval_holds_the_limit_of_a_slope_that_moves(factor):
    found = shaped(factor).invstore.rates()
    assert found.limit_low < 0.2 < found.limit_high
    assert found.limit_method == "extrapolated"
    assert found.limit_log_power.isnull()


def test_a_drift_that_dies_quickly_does_not_widen_the_interval_for_ever():
    found = shaped(lambda n: 1 + 100 * n**-0.4).invstore.rates()
    assert found.first_half - found.second_half > 0.05
    assert found.verdict == "agrees"


def test_the_extrapolated_interval_allows_for_the_noise():
    found = cube([0.2] * 200, seeds=5, noise=0.3, labels=map(str, range(200))).invstore.rates()
    assert ((found.limit_low < 0.2) & (found.limit_high > 0.2)).mean() > 0.95
    assert (found.needs == "more seeds").sum() > 0.9 * (found.verdict == "unsettled").sum() > 0


@pytest.mark.parametrize(
    ("predicted", "verdict"), [(0.2, "agrees"), (0.195, "faster"), (0.205, "slower")]
)
def test_a_prediction_outside_the_interval_is_refuted_whatever_the_tolerance(predicted, verdict):
    found = cube([0.2]).invstore.rates(predicted=predicted, tolerance=0.1)
    assert (found.verdict == verdict).all()
    assert (found.needs == "").all()


def test_a_wide_interval_agrees_only_within_the_tolerance():
    rates = shaped(lambda n: np.log(n) ** 2).invstore.rates
    assert (rates().verdict, rates().needs) == ("unsettled", "larger n")
    assert rates(tolerance=0.2).verdict == "agrees"


def test_a_power_of_log_n_that_is_claimed_is_divided_out():
    claimed = shaped(lambda n: np.log(n) ** 2, log_power=2.0).invstore.rates()
    conjectured = shaped(lambda n: np.log(n) ** 2).invstore.rates(predicted=0.2, log_power=2)
    for found in claimed, conjectured:
        assert float(found.limit) == pytest.approx(0.2)
        assert found.verdict == "agrees"


@pytest.mark.parametrize(("slope", "verdict"), [(0, "unsettled"), (0.05, "slower")])
def test_a_curve_that_has_not_begun_to_fall_refutes_nothing(slope, verdict):
    assert shaped(lambda n: 1, slope).invstore.rates(predicted=0.222).verdict == verdict


def test_one_seed_needs_more():
    found = cube([0.2], seeds=1).invstore.rates()
    assert (found.needs == "more seeds").all()


@pytest.mark.parametrize("metric", ["radius", "error", "spread", "credible_radius"])
def test_the_limits_of_the_nine_gaussian_pairs_are_computed(metric):
    cells = store().open("study")
    a, beta = xr.broadcast(cells.prior_smoothness, cells.beta)
    expected = (np.minimum(a, beta) if metric in ("radius", "error") else a) / (2 * a + 3)
    found = cells.invstore.rates(metric)
    np.testing.assert_allclose(found.limit, expected, atol=1e-6)
    assert (found.limit_method == "computed").all()
    assert (found.verdict == "agrees").all()


@pytest.mark.parametrize(
    ("more", "log_power", "verdict"),
    [(0.005, None, "slower"), (0, 0, "agrees"), (0, 0.1, "faster"), (0, -0.1, "slower")],
)
def test_a_computed_limit_judges_the_power_of_log_n_too(more, log_power, verdict):
    cells = store().open("study")
    found = cells.invstore.rates(predicted=cells.predicted + more, log_power=log_power)
    assert (found.verdict == verdict).all()


def test_a_computed_limit_is_given_up_where_the_cells_differ_from_the_exact_risk():
    cells = store().open("study")
    cells["spread"] = cells.spread.where(cells.beta != 2, 1.05 * cells.spread)
    query = by_labels(as_query(cells).invstore.rates().limit_method)
    for method in cells.invstore.rates().limit_method, query:
        assert (method == ["computed", "computed", "extrapolated"]).all()


def test_a_radius_that_was_transformed_does_not_keep_its_computed_limit():
    cells = store().open("study")[["radius"]]
    for changed in cells**2, cells * cells.n**0.1:
        assert (changed.invstore.rates().limit_method == "extrapolated").all()


def test_a_conjecture_over_beta_serves_a_query():
    cells = cube([0.2])
    conjecture = xr.DataArray([0.3, 0.2], {"beta": [2.0, 1.0]})
    found = by_labels(as_query(cells).invstore.rates(predicted=conjecture).verdict)
    assert found.values.tolist() == [["agrees", "slower"]]


def test_a_power_of_log_n_is_no_conjecture_without_an_exponent():
    with pytest.raises(InputError, match="give predicted too"):
        cube().invstore.rates(log_power=1)


def test_the_coverage_tends_to_one_under_a_rough_prior_and_to_zero_under_a_smooth_one():
    found = store().open("study").sel(beta=1).invstore.rates().predicted_coverage
    assert found.values[::2].tolist() == [1, 0]

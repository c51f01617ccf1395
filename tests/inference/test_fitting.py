import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import invstore
from invstore import InputError
from invstore.engine.fitting import matern

RNG = np.random.default_rng(0)
X = np.round(RNG.random(120), 2)
X[:2] = 0, 1
NOISE = RNG.standard_normal(X.size)
Y = np.sin(5 * X) + 0.05 * NOISE
AT = np.linspace(0, 1, 11)


def table(posterior, at=AT, **options):
    return posterior.predict(at, **options).to_dataarray().values


def misses(posterior, at, truth, **options):
    """The errors of the mean in units of the sd, and the largest sd."""
    band = posterior.predict(at, **options)
    return np.abs((band["mean"] - truth) / band["sd"]).values, float(band["sd"].max())


@pytest.mark.parametrize("prior", [None, {"kind": "gaussian", "smoothness": 2}, "series"])
def test_a_change_of_units_changes_nothing_else(prior):
    seconds = table(invstore.fit(3600 * X, Y, operator="volterra", prior=prior), 3600 * AT)
    minutes = invstore.fit(60 * X + 5, 1e6 * Y + 3e7, operator="volterra", prior=prior)
    assert table(minutes, 60 * AT + 5) == pytest.approx(60 * 1e6 * seconds, rel=1e-6)


def test_the_order_of_the_rows_changes_nothing():
    order = np.lexsort([Y, X])
    assert table(invstore.fit(X[order], Y[order])) == pytest.approx(table(invstore.fit(X, Y)))


@pytest.mark.parametrize("prior", [None, "gaussian_mixture"])
def test_a_rate_is_free_at_both_ends_and_its_total_starts_anywhere(prior):
    posterior = invstore.fit(X, 40 + X + X**2 + 0.01 * NOISE, operator="volterra", prior=prior)
    errors, widest = misses(posterior, AT, 1 + 2 * AT)
    assert errors.max() < 3
    assert 0.001 < widest < 0.4
    assert misses(posterior, AT, 40 + AT + AT**2, image=True)[0].max() < 3.5
    assert posterior.summary()["posterior_sigma"] == pytest.approx(0.01 * NOISE.std(), rel=0.05)


@pytest.mark.parametrize("prior", [None, "series"])
def test_a_given_offset_is_the_total_at_the_start_of_the_domain(prior):
    given = {"operator": "volterra", "offset": 7, "domain": (0, 2), "prior": prior}
    posterior = invstore.fit(2 * X, 7 + Y, **given)
    assert table(posterior, 0, image=True)[:, 0] == pytest.approx([7, 0, 7, 7], abs=1e-9)
    assert misses(posterior, 2 * AT, 2.5 * np.cos(5 * AT))[0].max() < 3


def test_a_point_with_a_large_sigma_counts_for_little():
    spoilt, sigma = Y + 50 * (X == 0.5), np.where(X == 0.5, 1e4, 0.05)
    without = invstore.fit(X[X != 0.5], Y[X != 0.5], sigma=0.05)
    assert (X == 0.5).any()
    assert table(invstore.fit(X, spoilt, sigma=sigma)) == pytest.approx(table(without), abs=2e-4)


@pytest.mark.parametrize("sigma", [None, 1e-10])
def test_repeated_points_with_tiny_noise_give_a_finite_and_narrow_band(sigma):
    errors, widest = misses(
        invstore.fit(X, np.sin(5 * X) + 1e-10 * NOISE, sigma=sigma), AT, np.sin(5 * AT)
    )
    assert errors.max() < 4
    assert 0 < widest < 1e-9


@pytest.mark.parametrize("y", [np.full(X.size, 3.0), 0 * X, 1 + 2 * X])
def test_data_without_noise_are_reproduced(y):
    assert table(invstore.fit(X, y), X)[[0, 2, 3]] == pytest.approx(np.tile(y, (3, 1)), abs=1e-9)


@pytest.mark.parametrize("sigma", [None, 0.1])
def test_data_without_noise_are_not_taken_for_fine_detail(sigma, capsys):
    x = np.linspace(0, 1, 300)
    assert invstore.fit(x, np.sin(5 * x), sigma=sigma).predict().sizes["x"] < 300
    assert capsys.readouterr().err == ""


def test_seasons_are_found_in_a_long_record_and_counted_per_year():
    dates = pd.date_range("1960-01-01", periods=600, freq="21D")
    years = np.arange(600) * 21 / 365.25
    noise = 0.3 * np.random.default_rng(1).standard_normal(600)
    total = pd.Series(315 + 1.3 * years + 3 * np.sin(2 * np.pi * years) + noise, dates, name="gas")
    band = invstore.fit(total, operator="volterra").predict(dates)
    rate = 1.3 + 6 * np.pi * np.cos(2 * np.pi * years)
    assert band.attrs["quantity"] == "gas per year"
    assert np.sqrt(np.mean((band["mean"] - rate) ** 2)) < 2
    assert np.array_equal(band["x"], dates)


def test_detail_past_the_limit_on_the_waves_is_refused(monkeypatch):
    x, noise = np.linspace(0, 1, 2000), np.random.default_rng(4).standard_normal(2000)
    monkeypatch.setattr(matern, "MOST_WAVES", 128)
    invstore.fit(x, np.sin(40 * x) + 0.1 * noise)
    with pytest.raises(invstore.InputError, match="too fine"):
        invstore.fit(x, np.sin(400 * x) + 0.1 * noise)


def test_durations_are_counted_and_plotted_in_a_unit_of_time():
    posterior = invstore.fit(pd.to_timedelta(600 * X, "s"), Y, operator="volterra")
    minutes = invstore.fit(10 * X, Y, operator="volterra")
    assert table(posterior, "00:05:00") == pytest.approx(table(minutes, 5))
    assert posterior.plot(ax=Figure().subplots()).get_xlabel() == "x in minutes"


def test_dates_are_counted_in_the_unit_asked_for():
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(100 * X), "D")
    days = table(invstore.fit(100 * X, Y, operator="volterra"), [10, 31])
    compact = dates.strftime("%Y%m%d").astype(int)
    for x in (dates, dates.tz_localize("UTC"), dates.date, dates.strftime("%d %b %Y"), compact):
        weeks = invstore.fit(x, Y, operator="volterra", per="week")
        assert table(weeks, ["2020-01-11", "2020-02-01"]) == pytest.approx(7 * days)


def test_serial_dates_give_the_rate_per_day():
    days = np.round(1000 * X)
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")
    expected = table(invstore.fit(dates, Y, operator="volterra", per="day"), "2021-02-01")
    serial = invstore.fit(44197 + days, Y, operator="volterra")
    assert table(serial, 44228) == pytest.approx(expected)


def test_arrays_and_labelled_objects_give_the_same_fit():
    frame = pd.DataFrame({"Time": X, "v": Y})
    expected = table(invstore.fit(list(X), list(Y)))
    for posterior in (
        invstore.fit(X[:, None], Y[:, None]),
        invstore.fit(frame["Time"], frame["v"]),
        invstore.fit("time", "v", data=frame),
        invstore.fit("time", "v", data=frame.set_index("Time")),
        invstore.fit("time", "v", data=frame.to_xarray()),
        invstore.fit(xr.DataArray(Y, {"t": X})),
        invstore.fit(np.append(X, [np.nan, 0.5]), np.ma.masked_equal(np.append(Y, [1, 9]), 9)),
    ):
        assert table(posterior) == pytest.approx(expected)


def test_a_surface_is_fitted_whatever_the_units_of_its_axes():
    def surface(u):
        return np.sin(4 * u[:, 0]) * np.exp(u[:, 1])

    rng = np.random.default_rng(2)
    u, at = rng.random((300, 2)), rng.random((200, 2))
    posterior = invstore.fit(u * [1, 1000], surface(u) + 0.1 * rng.standard_normal(300))
    errors, widest = misses(posterior, at * [1, 1000], surface(at))
    assert np.mean(errors < 1.96) > 0.9
    assert widest < 0.1


def test_a_gridded_array_is_fitted_over_its_coordinates():
    field = xr.DataArray(np.add.outer(AT, 2 * AT[:6]), {"a": AT, "b": 10 * AT[:6]})
    assert invstore.fit(field).predict([0.5, 3])["mean"].item() == pytest.approx(1.1)


@pytest.mark.parametrize("prior", [None, {"kind": "gaussian", "smoothness": 2}])
@pytest.mark.parametrize(
    ("operator", "length", "truth", "image"),
    [
        ("poisson", 3, lambda t: 0 * t + 2, lambda t: t * (3 - t)),
        ("abel", 2, lambda r: 4 - r**2, lambda x: 4 / 3 * (4 - x**2) ** 1.5),
        (
            {"kind": "heat", "time": 0.002},
            1,
            lambda t: np.sin(2 * np.pi * t),
            lambda t: np.sin(2 * np.pi * t) * np.exp(-0.008 * np.pi**2),
        ),
        (
            "convolution",
            1,
            lambda t: 1 + np.cos(2 * np.pi * t),
            lambda t: 1 + np.cos(2 * np.pi * t) / np.hypot(1, 2 * np.pi),
        ),
    ],
)
def test_every_operator_is_inverted_in_the_users_units(operator, length, truth, image, prior):
    x, at = length * X, length * AT[1:-1]
    given = {"operator": operator, "domain": (0, length), "prior": prior}
    errors, widest = misses(invstore.fit(x, image(x) + 0.003 * NOISE, **given), at, truth(at))
    assert errors.max() < 3.5
    assert widest < 0.15


def test_tomography_recovers_a_function_on_the_disc():
    rng = np.random.default_rng(3)
    s, angle = rng.uniform(-1, 1, 200), rng.uniform(0, np.pi, 200)
    means = s * np.cos(angle) + s**2 + (1 - s**2) / 3  # Of x + x² + y² on each chord.
    posterior = invstore.fit(np.c_[s, angle], means + 0.01 * rng.normal(size=200), operator="radon")
    at = np.array([[0, 0], [0.5, -0.3], [-0.7, 0.6]])
    errors, widest = misses(posterior, at, at[:, 0] + (at**2).sum(axis=1))
    assert errors.max() < 3
    assert widest < 0.05


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": Y[1:]}, "x has 120 values but y 119"),
        ({"y": None}, "y is required"),
        ({"y": np.nan * Y}, "'y' is empty"),
        ({"y": np.where(X == 1, np.inf, Y)}, "'y' has 'inf' in row 1"),
        ({"x": 0 * X}, "x is 0.0 in every row"),
        ({"x": X[:4], "y": Y[:4]}, "at least 5 rows, unless sigma is given"),
        ({"x": np.c_[X, 2 * X]}, "all in a line"),
        ({"x": np.c_[X, Y], "operator": "volterra"}, "volterra has dimension 1, but x has 2"),
        ({"x": pd.Series(X), "y": pd.Series(Y)[::-1]}, "different orders"),
        ({"x": "t", "y": "v"}, "give it as data"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"level": 95}, "level must lie between 0 and 1"),
        ({"offset": np.nan}, "offset must be a finite number"),
        ({"per": "day"}, "per applies to dates"),
        ({"domain": (0, 0.5)}, "the point 1.0 is outside the domain"),
        ({"domain": (1, 0)}, "domain of x is empty"),
        ({"domain": 1}, "a low and a high end"),
        ({"x": 5 * X, "operator": "poisson"}, "give the domain"),
        ({"x": 5 + X, "operator": "volterra", "offset": 0}, "give the domain"),
        ({"operator": "voltera"}, "Did you mean volterra"),
        ({"model": "white_noise"}, "white_noise"),
        ({"prior": {"kind": "gaussian", "smoothness": "beta"}}, "real data have no beta"),
        ({"prior": {"kind": "series", "terms": "optimal"}}, "real data have no beta"),
        ({"prior": {"kind": "gaussian", "smoothness": [1, 2]}}, "a fit has one prior"),
    ],
)
def test_bad_input_is_refused_with_its_cause(given, message):
    with pytest.raises(InputError, match=message):
        invstore.fit(**{"x": X, "y": Y} | given)

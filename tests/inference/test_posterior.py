import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import invstore
from invstore import InputError
from invstore.engine.functions import Marginals
from invstore.inference import bands

X = np.linspace(0, 10, 60)
Y = 100 * np.sin(X / 2) + 10 * np.random.default_rng(0).standard_normal(60)


@pytest.fixture(scope="module")
def posterior():
    return invstore.fit(pd.Series(X, name="$t_1$"), pd.Series(Y, name="a_b%"), operator="volterra")


def test_a_band_holds_its_share_of_the_draws(posterior):
    band, draws = posterior.predict([0, 4], level=0.8), posterior.sample(20_000, [0, 4])
    assert draws.dims == ("draw", "x")
    assert (draws < band["lower"]).mean("draw").values == pytest.approx(0.1, abs=0.008)
    assert (draws > band["upper"]).mean("draw").values == pytest.approx(0.1, abs=0.008)


def test_draws_are_the_same_functions_wherever_they_are_looked_at(posterior):
    rates, totals = posterior.sample(3), posterior.sample(3, [0, 10], image=True)
    assert rates.integrate("x").values == pytest.approx(totals.diff("x").values[:, 0], rel=1e-3)
    assert not posterior.sample(3, seed=1).equals(rates)


def test_the_summary_measures_distances_from_the_mean(posterior):
    at = np.linspace(0.05, 9.95, 100)
    misses = posterior.sample(10_000, at, seed=5) - posterior.predict(at)["mean"]
    distances, summary = np.sqrt((misses**2).mean("x")), posterior.summary()
    assert summary["spread"] == pytest.approx(np.sqrt(float((distances**2).mean())), rel=0.02)
    assert summary["credible_radius"] == pytest.approx(float(distances.quantile(0.95)), rel=0.03)
    assert posterior.mass_outside(float(distances.median())) == pytest.approx(0.5, abs=0.02)


def test_the_hyperparameters_have_a_law_in_the_users_units(posterior):
    law = posterior.hyperparameters
    assert set(law) == {"smoothness", "length", "amplitude", "sigma", "probability", "log_evidence"}
    assert law["probability"].sum() == pytest.approx(1)
    assert law["sigma"] @ law["probability"] == pytest.approx(10, rel=0.2)


def test_quantiles_of_a_mixture_with_distant_modes_and_an_atom_are_exact():
    means, sds = np.array([[-50.0], [0], [9]]), np.array([[1.0], [0], [0.01]])
    law = Marginals(np.array([0.3, 0.3, 0.4]), means, sds**2)
    expected = [-50 + stats.norm.ppf(1 / 3), 0, 9 + 0.01 * stats.norm.ppf(0.75)]
    found = [bands.quantile(law, mass).item() for mass in (0.1, 0.5, 0.9)]
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.predict(13), "the point 13.0 is outside the domain"),
        (lambda p: p.predict([1, np.nan]), "missing value"),
        (lambda p: p.predict("2020-01-01"), "has values such as 0.0"),
        (lambda p: p.predict([[1, 2]]), "coordinates"),
        (lambda p: p.sample(0), "draws must be a whole number"),
        (lambda p: p.mass_outside(-1), "at least 0"),
        (lambda p: p.truth(), "no known truth"),
        (lambda p: p.plot(ax="left"), "Matplotlib Axes"),
        (lambda p: p.save_plot("plot.bmp"), "must end in"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(posterior, call, message):
    with pytest.raises(InputError, match=message):
        call(posterior)


def test_a_plot_shows_the_estimate_and_the_data_beside_it_under_their_names(posterior):
    left, right = posterior.plot(ax=Figure().subplots(1, 2), draws=3)
    x, mean = left.lines[0].get_data()
    assert mean == pytest.approx(posterior.predict(x)["mean"].values)
    assert len(left.lines) == 4
    assert sorted(map(tuple, right.collections[-1].get_offsets())) == pytest.approx(np.c_[X, Y])
    assert (left.get_ylabel(), right.get_ylabel()) == ("a_b% per unit of $t_1$", "a_b%")
    assert not left.xaxis.label.get_parse_math()


@pytest.mark.parametrize(
    ("keys", "titles"),
    [
        ({"model": "white_noise", "operator": "volterra", "n": 10**8}, ["", ""]),
        ({"model": "density", "prior": "histogram"}, [""]),
        (
            {"operator": {"kind": "identity", "dim": 2}, "prior": "series", "beta": 3},
            ["mean of f", "truth", "a draw", "sd of f", "data"],
        ),
    ],
)
def test_a_replay_plots_its_truth(store, keys, titles):
    matplotlib.use("agg")
    store.declare({"name": "study", "prior": "gaussian", "beta": 1, "n": 100, "seeds": 1} | keys)
    figure = store.replay("study").plot()
    matplotlib.pyplot.close(figure)
    assert [ax.get_title() for ax in figure.axes] == titles
    assert "truth" in [*titles, *figure.axes[0].get_legend_handles_labels()[1]]

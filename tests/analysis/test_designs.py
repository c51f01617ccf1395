"""Studies without a prior, a beta or an n, and with keys of any values."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from invstore import InputError
from invstore.analysis.plots import choice
from invstore.analysis.plots.panels import arrange
from tests.analysis.cubes import own


def location():
    variables = {"error": lambda g: (1 + (g.estimator == "median")) * (1 + 1 / g.df)}
    return own(variables, estimator=["mean", "median"], df=[1, np.inf], trim=[0, 1])


@pytest.mark.parametrize(
    ("baseline", "ratios"),
    [
        ("mean", [1, 1, 2, 2]),
        ("estimator=median", [0.5, 0.5, 1, 1]),
        ("inf", [2, 1, 2, 1]),
        ("df=1", [1, 0.5, 1, 0.5]),
    ],
)
def test_a_baseline_is_a_label_of_any_key(printed, baseline, ratios):
    done = printed(location(), "compare", "--baseline", baseline, "--format", "json")
    rows = json.loads(done.out)[::2]
    assert [row["error"] for row in rows] == ratios
    assert [row["df"] for row in rows] == [1, "inf"] * 2


@pytest.mark.parametrize(
    ("baseline", "message"), [(1, "Write df=1 or trim=1"), ("mode", "one of estimator, df, trim")]
)
def test_a_label_of_several_keys_or_of_none_is_no_baseline(baseline, message):
    with pytest.raises(InputError, match=message):
        location().invstore.compare(baseline)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({}, "has no key n"), ({"n": ["few", "many"]}, "not a number"), ({"n": [0, -1]}, "positive")],
)
def test_what_needs_sample_sizes_says_so_and_the_rest_works(keys, cause, page):
    cells = own({"x": lambda g: g.seed}, **keys)
    for attempt in (cells.invstore.rates, cells.invstore.plot.rates):
        with pytest.raises(InputError, match=cause):
            attempt()
    assert choice.chart(cells, None, None)[0] == "means"
    words = page(cells)
    assert "1.500 0.645 4" in words
    assert cause in words


def test_a_rate_leaves_out_the_sizes_that_have_no_logarithm(printed):
    cells = own({"x": lambda g: 1 / g.n.clip(0.1, 99)}, n=[np.inf, 0, 0.5, 8], beta=["a"])
    done = printed(cells, "rates")
    assert done.out.split("\n")[2].split()[:2] == ["a", "1.000"]
    assert "Left out: n = 0, inf" in done.err
    assert printed(cells, "summary").out.split("\n")[4].split()[0] == "0.5"


def test_means_are_drawn_with_a_curve_for_each_label_of_the_first_key_of_text():
    ax = location().sel(trim=0).invstore.plot.means(ax=Figure().add_subplot())
    curves = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert curves == {"estimator = mean": [2, 1], "estimator = median": [4, 2]}
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "inf"]


def test_a_mean_below_zero_is_not_lost_on_a_logarithmic_axis():
    cells = own({"bias": lambda g: g.a / g.n}, a=[-1, 1], n=[10, 100])
    kind, chart = choice.chart(cells, None, None)
    assert (kind, chart.points["y"].tolist()) == ("means", [-0.1, 0.1, -0.01, 0.01])
    assert list(arrange(chart, None).entries.values()) == ["a = -1", "a = 1"]
    assert choice.chart(cells.sel(a=1), None, None)[0] == "rates"


def test_adaptation_shows_each_finite_beta():
    cells = own({"x": lambda g: 1 / g.n}, beta=[-1, 0, np.inf], n=[10, 100])
    ax = cells.invstore.plot.adaptation(ax=Figure().add_subplot())
    assert ax.lines[0].get_xdata().tolist() == [-1, 0]
    assert ax.get_xlim()[0] < -1

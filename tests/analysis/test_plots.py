import io
import itertools

import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

from invstore import InputError
from tests.analysis.cubes import HOSTILE, SIZES, as_query, cube, store


@pytest.fixture(autouse=True)
def _closed():
    yield
    pyplot.close("all")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def line(ax, label):
    (found,) = (drawn for drawn in ax.lines if drawn.get_label() == label)
    return found.get_xydata().T


def exponent(x, y):
    return -np.polyfit(np.log(x), np.log(y), 1)[0]


def bars(ax):
    return np.array(ax.collections[0].get_segments())[..., 1].T


def legend(owner):
    (made,) = owner.legends if isinstance(owner, Figure) else [owner.get_legend()]
    return [text.get_text() for text in made.get_texts()]


def test_rates_shows_means_their_intervals_and_both_slopes(ax):
    cells = cube([0.2, 0.3], noise=0.3).sel(prior="a", beta=1)
    assert cells.invstore.plot.rates(ax=ax) is ax
    mean = cells.radius.values.mean(1)
    np.testing.assert_allclose(line(ax, "a"), [SIZES, mean])
    np.testing.assert_allclose(
        bars(ax), stats.t.interval(0.95, 19, mean, stats.sem(cells.radius, 1))
    )
    predicted = ax.lines[0].get_xydata().T
    assert (exponent(*predicted), predicted[1, -1]) == pytest.approx((0.2, mean[-1]))
    assert exponent(*line(ax, "minimax slope")) == pytest.approx(0.3)
    assert (line(ax, "minimax slope")[1] < mean).all()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")


def test_a_logarithmic_rate_is_drawn_and_named_as_one():
    cells = cube([0.5], base="log n").sel(beta=1)
    n, predicted = cells.invstore.plot.rates().axes[0].lines[0].get_xydata().T
    assert exponent(np.log(n), predicted) == pytest.approx(0.5)
    assert "powers of log n" in cells.invstore.plot.slopes().axes[0].get_title()


def test_slopes_shows_the_exponent_of_each_step(ax):
    cells = cube([0.2], noise=0.3).sel(beta=1)
    cells.invstore.plot.slopes(predicted=0.25, ax=ax)
    steps = -np.diff(np.log10(cells.radius.values[0].mean(1)))
    np.testing.assert_allclose(line(ax, "a"), [10 ** np.arange(4.5, 12), steps])
    assert set(ax.lines[0].get_ydata()) == {0.25}
    assert "conjectured" in legend(ax)


def test_adaptation_shows_each_prior_beside_the_minimax_exponent(ax):
    store().open("study").isel(beta=[2, 0, 1]).invstore.plot.adaptation(ax=ax)
    beta = np.array([0.5, 1, 2])
    np.testing.assert_allclose(line(ax, "minimax"), [beta, beta / (2 * beta + 3)])
    measured = line(ax, "gaussian(smoothness=1)")
    np.testing.assert_allclose(measured, [beta, np.minimum(beta, 1) / 5], atol=0.015)


def test_coverage_has_wilson_intervals_and_the_nominal_level(ax):
    cells = cube([0.2], noise=1).sel(beta=1)
    cells["covered"] = cells.covered.where(cells.n > 10**4, 1).where(cells.seed > 2)
    cells.invstore.plot.coverage(ax=ax)
    hits = cells.covered.sum("seed").values[0].astype(int)
    wilson = [stats.binomtest(k, 17).proportion_ci(method="wilson") for k in hits]
    np.testing.assert_allclose(bars(ax), np.transpose(wilson))
    assert set(line(ax, "nominal level")[1]) == {0.95}


def test_other_dimensions_are_panels_or_share_a_single_axes(ax):
    cells = cube().expand_dims(sigma=[0.1, 1.0])
    titles = [f"σ = {sigma}, β = {beta}" for sigma in (0.1, 1) for beta in (1, 2)]
    assert [one.get_title() for one in cells.invstore.plot.rates().axes] == titles
    cube().invstore.plot.rates(ax=ax)
    assert legend(ax)[:4] == ["a, β = 1", "a, β = 2", "b, β = 1", "b, β = 2"]
    highest = max(ax.transData.transform(drawn.get_xydata())[:, 1].max() for drawn in ax.lines)
    assert highest < ax.get_legend().get_window_extent().y0
    axes = Figure().subplots(1, 2)
    cube().invstore.plot.rates(hue="beta", ax=axes)
    assert [one.get_title() for one in axes] == ["a", "b"]
    assert exponent(*line(axes[1], "β = 2")) == pytest.approx(0.3)


def test_a_second_plot_on_the_same_axes_cuts_off_neither(ax):
    for sizes in (slice(3), slice(6, None)):
        cube([0.2]).isel(beta=0, n=sizes).invstore.plot.rates(ax=ax)
    assert all(ax.viewLim.contains(*xy) for drawn in ax.lines for xy in drawn.get_xydata())


def test_a_ragged_query_names_its_curves_by_the_parameters_that_differ():
    cells = cube([0.2, 0.3, 0.4], labels="abc").assign_coords(
        prior_smoothness=("prior", [1, 2, np.nan]), prior_scale=("prior", [1.0, 1, 3])
    )
    query = as_query(cells, lambda cells: (cells.prior != "b") | (cells.n > 10**8))
    query["prior"] = query.prior.copy(data=np.where(query.prior == "c", "series", "gaussian"))
    figure = query.invstore.plot.rates()
    assert [one.get_title() for one in figure.axes] == ["β = 1", "β = 2"]
    n, mean = line(figure.axes[1], "gaussian(smoothness=2)")
    np.testing.assert_allclose([n, mean], [SIZES[5:], 2 * np.array(SIZES[5:]) ** -0.3])
    for kind, expected in (("adaptation", [0.4] * 2), ("slopes", [0.4] * 8)):
        drawn = getattr(query.invstore.plot, kind)().axes[0]
        np.testing.assert_allclose(line(drawn, "series")[1], expected)


def test_curves_stay_apart_along_a_stacked_or_unlabelled_dimension():
    cells = cube([0.2]).isel(n=0)
    stacked = cells.stack(pair=["prior", "beta"]).invstore.plot.rates()
    assert [one.get_title() for one in stacked.axes] == ["β = 1", "β = 2"]
    twice = xr.concat([cells.sel(beta=1)] * 2, "run").invstore.plot.rates()
    assert [one.get_title() for one in twice.axes] == ["run = 0, β = 1", "run = 1, β = 1"]


def test_a_users_own_variables_have_no_guides_and_a_prior_without_one_no_entry():
    cells = cube().drop_vars(["theory", "level", "covered"]).rename(radius="loss", beta="size")
    cells["loss"] = cells.loss.where(cells.prior == "b")
    figure = cells.invstore.plot.rates()
    assert legend(figure) == ["b", "95% interval"]
    assert (figure.axes[0].get_ylabel(), figure.axes[0].get_title()) == ("loss", "size = 1")


def test_a_chain_that_did_not_mix_is_named_in_its_panel():
    cells = cube()
    cells["ess"] = xr.full_like(cells.radius, 500).where(
        (cells.prior == "a") | (cells.beta == 1), 3
    )
    assert [a.get_title() for a in cells.invstore.plot.rates().axes] == [
        "β = 1",
        "β = 2\nlow ess: b",
    ]


def test_labels_stay_text_in_legends_and_titles():
    cells = store().open("labels")
    for hue in ("prior", "beta"):
        page = io.StringIO()
        with pyplot.rc_context({"svg.fonttype": "none"}):
            cells.invstore.plot.rates(hue=hue).savefig(page, format="svg")
        for label in HOSTILE:
            assert f">{label.replace('<', '&lt;').replace('>', '&gt;')}</text>" in page.getvalue()


def twelve():
    labels = [f"gaussian_mixture(scale={i}, smoothness=0.25)" for i in range(11)] + ["long " * 30]
    return cube(np.linspace(0.1, 0.4, 12), noise=0.3, labels=labels)


GRIDS = {
    "twelve": twelve,
    "half": lambda: store().open("half"),
    "one": lambda: cube([0.2]).sel(beta=1),
}


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("kind", ["rates", "slopes", "adaptation", "coverage"])
def test_no_text_is_clipped_or_overlaps_another_and_no_point_is_cut_off(kind, grid):
    figure = getattr(GRIDS[grid]().invstore.plot, kind)()
    figure.draw_without_rendering()
    texts = [*figure.legends[0].findobj(Text)]
    for ax in figure.axes:
        texts += [ax.title, ax.xaxis.label, ax.yaxis.label]
        for axis in (ax.xaxis, ax.yaxis):
            low, high = axis.get_view_interval()
            texts += [t.label1 for t in axis.get_major_ticks() if low <= t.get_loc() <= high]
        assert all(ax.viewLim.contains(*xy) for drawn in ax.lines for xy in drawn.get_xydata())
    boxes = [text.get_window_extent() for text in texts if text.get_visible() and text.get_text()]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert figure.axes[0].get_ylabel()
    assert figure.axes[-1].get_xlabel()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda cells: cells.invstore.plot.rates(hue="betta"), "Did you mean beta"),
        (lambda cells: cells.invstore.plot.rates(ax=Figure()), "Matplotlib Axes"),
        (lambda cells: cells.invstore.plot.coverage("radius"), "0 or 1"),
        (lambda cells: cells.where(cells.n < 0).invstore.plot.rates(), "nothing to plot"),
        (
            lambda cells: cells.expand_dims(k=30).assign_coords(k=range(30)).invstore.plot.rates(),
            "60 panels",
        ),
        (
            lambda cells: cells.expand_dims(k=[1, 2]).invstore.plot.rates(ax=Figure().subplots(2)),
            "4 panels need",
        ),
    ],
)
def test_what_cannot_be_drawn_is_refused_and_leaves_no_figure(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(cube())
    assert not pyplot.get_fignums()

"""The data of both models, and where the models have a meaning."""

import numpy as np
import pytest
from scipy import special, stats

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.counts.density import DensityData
from invstore.engine.counts.histogram import fixed_bins, random_bins
from invstore.engine.counts.links import LINKS
from invstore.errors import InputError
from tests.engine.cells import setting
from tests.engine.counts.plain import cosines


def simulated(n, **keys):
    cell = setting(**keys)
    return cell.model.simulate(cell, n, np.random.default_rng(0))


@pytest.mark.parametrize("truth", ["power", "oscillating", "lacunary"])
def test_the_true_density_strays_from_one_by_a_half(truth):
    x = np.linspace(0, 1, 20_001)
    values = simulated(1, model="density", truth=truth, beta=2).truth_values(x)
    assert np.trapezoid(values, x) == pytest.approx(1, abs=1e-6)
    assert np.abs(values - 1).max() == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("bins", [7, 1000, 2**17, 100_001])
def test_counts_are_multinomial_in_any_number_of_bins(bins):
    n = 10**13
    data = simulated(n, model="density", truth={"kind": "coefficients", "values": [0, 0, 3]})
    edges = np.linspace(0, 1, bins + 1)
    expected = n * np.diff(edges + np.sin(2 * np.pi * edges) / (4 * np.pi))
    assert 0.001 < stats.chisquare(data.binned(bins), expected).pvalue < 0.999


def test_all_numbers_of_bins_see_one_sample():
    data = simulated(10**5, model="density")
    assert np.array_equal(data.binned(2**18).reshape(64, -1).sum(axis=1), data.binned(64))
    assert np.abs(data.binned(300).reshape(3, -1).sum(axis=1) - data.binned(3)).max() < 8


@pytest.mark.parametrize("n", [10, 70_001, 10**12])
@pytest.mark.parametrize("design", ["grid", "random"])
def test_outcomes_follow_the_link_of_the_centred_truth(n, design):
    truth = {"kind": "coefficients", "values": [5, 1]}
    data = simulated(n, model={"kind": "binary", "link": "probit"}, design=design, truth=truth)
    chances = special.ndtr(cosines(data.x, 2)[:, 1])
    assert data.counts.sum() == n
    for test in cosines(data.x, 4).T:
        variance = test**2 @ (data.counts * chances * (1 - chances))
        assert abs(test @ (data.successes - data.counts * chances)) < 4 * np.sqrt(variance)


@pytest.mark.parametrize("design", ["grid", "gauss"])
def test_a_large_design_is_counted_to_within_a_point(design):
    n, cell = 200_003, setting(model="binary", design=design)
    x = cell.design.sample(cell.operator, n, None).points(cell.operator)
    data = simulated(n, model="binary", design=design)
    ends = np.ceil(data.x * 2**16) / 2**16
    assert np.abs(data.counts.cumsum() - np.searchsorted(x, ends)).max() <= 1


@pytest.mark.parametrize(
    ("name", "log"), [("logistic", special.log_expit), ("probit", special.log_ndtr)]
)
def test_links_keep_their_accuracy_far_out(name, log):
    u, h = np.array([-800, -300, -40, -10.1, -9.9, -1, 0, 0.5, 9, 40, 800]), 1e-3
    value, slope = LINKS[name].logarithm(u)
    assert value == pytest.approx(log(u), rel=1e-12, abs=1e-15)
    assert slope == pytest.approx((log(u + h) - log(u - h)) / (2 * h), rel=1e-6)
    bend = (2 * log(u) - log(u + h) - log(u - h)) / h**2
    assert LINKS[name].bend(u) == pytest.approx(bend, abs=1e-3)


@pytest.mark.parametrize("n", [30, 10**9])
def test_the_histogram_has_the_dirichlet_multinomial_evidence(n):
    data, bins = simulated(n, model="density"), 2 ** np.arange(17)
    assert isinstance(data, DensityData)

    def evidence(j):
        shapes = data.binned(j) + 0.5
        ratio = np.sum(special.gammaln(shapes) - special.gammaln(0.5))
        return n * np.log(j) + ratio + special.gammaln(j / 2) - special.gammaln(shapes.sum())

    scores = np.array([evidence(j) for j in bins.tolist()])
    assert fixed_bins(data, 8, 0.5).hyperposterior.log_evidence == pytest.approx(
        scores[3], abs=1e-4
    )
    values, probabilities, _ = random_bins(data, 0.1, 0.5).hyperposterior
    assert probabilities @ values["terms"] == pytest.approx(
        special.softmax(scores - 0.1 * bins) @ bins
    )


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"prior": "histogram"}, "prior on densities, and the model regression"),
        ({"model": "binary", "prior": "kernel_mixture"}, "prior on densities"),
        ({"norm": "hellinger"}, "between densities"),
        ({"model": "density", "operator": "volterra"}, "operator volterra means nothing"),
        ({"model": "density", "prior": "galerkin"}, "galerkin is least squares"),
        ({"model": "density", "design": "random"}, "has no design points"),
        ({"model": "density", "norm": "point"}, "hellinger, l1, l2 or sup"),
        ({"model": "binary", "sigma": 2}, "no noise level"),
        ({"model": "binary", "operator": {"kind": "identity", "dim": 2}}, "dim = 1"),
    ],
)
def test_a_meaningless_combination_gives_its_reason(keys, reason):
    with pytest.raises(InputError, match=reason):
        setting(**keys)


@pytest.mark.parametrize("keys", [{"model": "density"}, {"model": "white_noise", "norm": "sup"}])
def test_an_unbounded_truth_is_not_applicable(keys):
    assert "beta = 0.5" in setting(beta=0.5, **keys).unmet()
    assert setting(beta=0.5, truth="lacunary", **keys).unmet() is None


@pytest.mark.parametrize(
    ("keys", "norm"),
    [
        ({"model": "density"}, "hellinger"),
        ({"model": "density", "norm": "l2"}, "l2"),
        ({"model": "binary"}, "l2"),
        ({"model": ["density", "regression"]}, "l2"),
    ],
)
def test_the_default_norm_follows_the_model(keys, norm):
    grid = expand(parse({"prior": "gaussian", "beta": 1, "n": 10, "seeds": 1} | keys))
    assert {record.plain["norm"]["kind"] for record in grid.settings} == {norm}

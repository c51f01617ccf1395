"""Facts that hold whichever way a cell is computed."""

import gc

import numpy as np
import pytest

from invstore.engine.dense.terms import dense
from invstore.engine.functions import View
from invstore.engine.noise import Noise
from invstore.engine.solver import Engine, solve
from invstore.errors import LimitError
from tests.engine.brute import Regression, normalised, system
from tests.engine.cells import compute, plain, setting

PRIORS = [
    {"kind": "gaussian"},
    {"kind": "gaussian_mixture", "smoothness": 2},
    {"kind": "gaussian_mixture", "smoothness": 2, "method": "empirical"},
    {"kind": "gaussian_adaptive"},
    {"kind": "series"},
    {"kind": "series", "terms": "optimal"},
]


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(
    ("keys", "n"),
    [
        ({"operator": "volterra"}, 25),
        ({"operator": "poisson", "truth": "oscillating", "model": "white_noise"}, 10**10),
        ({"operator": "convolution", "norm": {"kind": "sobolev", "order": -0.5}}, 10**5),
    ],
)
def test_the_dense_and_the_decoupled_path_agree_on_the_same_data(prior, keys, n):
    chosen = setting(prior=prior, beta=1.5, **keys)
    data, seeds = chosen.model.simulate(chosen, n, None), np.arange(4)
    inference = dense(chosen.prior.hierarchy(data), data, chosen.norm)
    noise = Noise(f"{chosen.noise_key}/{n}", seeds, inference.width)
    got = inference.posterior(noise).metrics(0.95)
    for name, expected in compute(prior=prior, beta=1.5, n=n, seeds=4, **keys).items():
        assert got[name] == pytest.approx(expected, rel=1e-3), name


@pytest.mark.parametrize("prior", [*PRIORS, {"kind": "series", "coefficients": "laplace"}])
def test_a_seed_alone_gives_what_it_gives_among_others(prior):
    keys = {"prior": prior, "operator": "volterra", "n": 10**7}
    together, alone = compute(seeds=20, **keys), compute(seeds=[13], **keys)
    for name, values in alone.items():
        assert values[0] == pytest.approx(together[name][13], rel=1e-9), name


def test_a_wider_neighbour_in_the_block_changes_nothing():
    engine, seeds = Engine(), np.arange(5)
    narrow = engine.prepare(plain(prior={"kind": "gaussian", "smoothness": 3}), 10**6)
    before = narrow(seeds)
    engine.prepare(plain(prior={"kind": "gaussian", "smoothness": 0.6}), 10**6)
    assert narrow(seeds)["radius"] == pytest.approx(before["radius"], rel=1e-12)


def test_noise_is_standard_normal_and_independent_across_seeds_and_coordinates():
    z = Noise("key", np.arange(2000), 50).values
    assert (z.mean(), z.var(), np.mean(z**4)) == pytest.approx((0, 1, 3), abs=0.1)
    assert np.abs(np.corrcoef(z.T) - np.eye(50)).max() < 5 / np.sqrt(2000)
    assert abs(np.mean(z[1:] * z[:-1])) < 4 / np.sqrt(z.size)


@pytest.mark.parametrize("prior", PRIORS[:5])
def test_the_radius_holds_the_mass_that_was_asked_for(prior):
    posterior = solve(setting(prior=prior, operator="volterra", level=0.8), 5000, 2)[1]
    radius = posterior.metrics(0.8)["radius"][0]
    assert posterior.mass_outside(radius) == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize("norm", ["l2", {"kind": "sobolev", "order": 0.3}, "empirical"])
@pytest.mark.parametrize("kind", ["gaussian", "series"])
def test_a_cells_function_has_the_pointwise_law_of_brute_force(kind, norm):
    data, x = Regression(n=40, seed=0, sigma=0.1), np.array([0, 0.3, 0.77])
    terms = np.arange(1, 20) if kind == "series" else np.array([np.inf])
    shape = data.k**-3 if kind == "gaussian" else 1
    normals = [data.normal(shape * (data.k <= m) * 1.0) for m in terms]
    log_prior = np.log(np.e - 1) - terms if kind == "series" else np.zeros(1)
    joint = log_prior + [normal.log_evidence for normal in normals]
    weights, rows = normalised(joint), system("volterra", x, data.k)[0]
    means, head = np.array([rows @ normal.mean for normal in normals]), rows[:, :256]
    variances = [
        np.diag(head @ m.covariance @ head.T) + rows[:, 256:] ** 2 @ m.variances[256:]
        for m in normals
    ]
    mean = weights @ means
    sd = np.sqrt(weights @ (variances + (means - mean) ** 2))

    function = solve(setting(prior=kind, norm=norm, **data.keys), 40, 0)[1].function()
    got = function.marginals(View(x))
    assert got.weights @ got.means == pytest.approx(mean, abs=1e-3 * sd.min())
    second = got.weights @ (got.variances + (got.means - mean) ** 2)
    assert np.sqrt(second) == pytest.approx(sd, rel=1e-3)
    draws = function.draws(View(x), 1000, np.random.default_rng(0))
    assert np.abs(draws.mean(axis=0) - mean).max() < 4 * sd.max() / np.sqrt(1000)
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.12)
    factor = np.logaddexp.reduce(joint) - data.normal(0 * data.k).log_evidence
    assert function.hyperposterior.log_evidence == pytest.approx(factor, abs=1e-2)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"prior": {"kind": "gaussian", "smoothness": 0.01}, "n": 10**15}, "not fit in memory"),
        ({"prior": {"kind": "gaussian_mixture", "shape": 0.01}, "n": 1}, "spread is infinite"),
        ({"prior": {"kind": "gaussian", "basis": "wavelet"}, "n": 10**14}, "4,096 terms matter"),
        (
            {
                "prior": {"kind": "gaussian", "smoothness": 2, "basis": "legendre"},
                "norm": {"kind": "sobolev", "order": 0.9},
                "n": 10**9,
            },
            "peaks at the ends",
        ),
        ({"prior": {"kind": "galerkin", "terms": 9}, "n": 8}, "do not determine 9 terms"),
    ],
)
def test_a_cell_out_of_reach_fails_with_its_reason(keys, reason):
    with pytest.raises(LimitError, match=reason):
        compute(seeds=1, **keys)


@pytest.mark.parametrize("prior", PRIORS)
def test_a_batch_leaves_no_arrays_for_the_collector(prior):
    compute_batch = Engine().prepare(plain(prior=prior, operator="volterra"), 10**6)
    compute_batch(np.arange(3))
    gc.collect()
    gc.disable()
    try:
        compute_batch(np.arange(3))
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("operator", [{"kind": "convolution", "gamma": 2, "dim": 2}, "radon"])
def test_a_short_series_misses_the_signal_of_singular_values_that_fall_in_steps(operator):
    prior, k = {"kind": "galerkin", "terms": 40}, np.arange(41.0, 2**16)
    keys = {"model": "white_noise", "operator": operator, "prior": prior, "beta": 2}
    missed = np.linalg.norm(setting(**keys).operator.singular_values(k) * k**-1.5)
    got = compute(n=10**15, seeds=1, sigma=1e-6, **keys)["prediction_error"]
    assert got[0] == pytest.approx(missed, rel=1e-3)

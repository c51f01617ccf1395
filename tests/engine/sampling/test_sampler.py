"""The sampler against posteriors that are known exactly."""

from dataclasses import replace

import numpy as np
import pytest

from invstore.engine.laws import Law, Normal
from invstore.engine.noise import Noise
from invstore.engine.sampling.approximation import approximate
from invstore.engine.sampling.chains import Chains
from invstore.engine.sampling.diagnostics import effective_sizes, smallest_effective_size
from invstore.engine.sampling.gaussian import LeastSquares, gaussian
from invstore.engine.sampling.inference import Sampling
from invstore.engine.sampling.target import Target
from invstore.engine.solver import solve
from invstore.errors import LimitError
from tests.engine.cells import compute, setting


def chains_for(likelihood, law, scales, draws):
    target = Target.of(approximate(likelihood, law, scales, np.empty(0)))
    chains = Chains(target, np.random.default_rng(0))
    chains.extend(draws)
    return chains, chains.draws.coefficients.reshape(-1, scales.size)


def series(coefficients, **keys):
    return {"kind": "series", "coefficients": coefficients, **keys}


class Disguised(Law):
    """The normal law, as a user would give it."""

    kind = "disguised"

    def log_density(self, x):
        return 3 - x**2 / 2


@pytest.mark.parametrize("law", [Normal(), Disguised()])
@pytest.mark.parametrize("precision", [1, 1e5])
def test_each_coefficient_has_the_conjugate_mean_and_sd(law, precision):
    rng = np.random.default_rng(1)
    matrix, scales = precision * rng.normal(size=(8, 12)), 1 / np.arange(1, 13)
    observed = matrix @ scales + rng.normal(size=8)
    _, draws = chains_for(LeastSquares(matrix, observed), law, scales, 8000)
    prior = np.diag(scales**2)
    gain = prior @ matrix.T @ np.linalg.inv(matrix @ prior @ matrix.T + np.eye(8))
    sd = np.sqrt(np.diag(prior - gain @ matrix @ prior))
    assert (draws.mean(axis=0) - gain @ observed) / sd == pytest.approx(0, abs=0.05)
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.04)


EXACT = {
    "gaussian": {"prior": "gaussian", "n": 1e6},
    "at a point": {"prior": "gaussian", "norm": "point", "n": 1e4},
    "mixture": {"prior": {"kind": "gaussian_mixture", "smoothness": 2}, "n": 1e7},
    "empirical": {"prior": {"kind": "gaussian_mixture", "method": "empirical"}, "n": 1e6},
    "adaptive": {"prior": "gaussian_adaptive", "n": 1e8},
    "series": {"prior": "series", "n": 1e12, "truth": "lacunary"},
    "rare wide terms": {"prior": "series", "n": 1e12, "operator": "heat"},
    "laplace, random terms": {"prior": series("laplace", scale=0.1), "n": 1e5},
    "laplace, weak terms": {"prior": series("laplace", terms=24), "n": 1000},
    "light tails": {"prior": series({"kind": "exponential_power", "q": 8}, terms=4), "n": 300},
    "two modes": {"prior": series({"kind": "student", "df": 5}, terms=8, decay=3), "n": 2e5},
}


@pytest.mark.parametrize("name", EXACT)
def test_the_sampler_agrees_with_exact_inference(name):
    keys = {"operator": "volterra", "model": "white_noise"} | EXACT[name]
    n, cell = int(keys.pop("n")), setting(**keys)
    data, exact = solve(cell, n, 3)
    prior = cell.prior.hierarchy(data)
    sampling = Sampling(prior, gaussian(data, prior.basis), cell.norm)
    got = sampling.posterior(Noise(f"{cell.noise_key}/{n}", np.array([3]), 0)).metrics(0.95)
    assert got.pop("ess") > 400
    expected = exact.metrics(0.95)
    assert got.keys() == expected.keys()
    for variable, value in expected.items():
        assert got[variable] == pytest.approx(value, rel=0.02), variable


def test_a_law_known_by_its_density_alone_serves_a_mixture():
    keys = {"operator": "volterra", "model": "white_noise"}
    cell = setting(prior={"kind": "gaussian_mixture", "smoothness": 2}, **keys)
    data, exact = solve(cell, 10**7, 0)
    prior = replace(cell.prior.hierarchy(data), law=Disguised())
    sampling = Sampling(prior, gaussian(data, prior.basis), cell.norm)
    got = sampling.posterior(Noise(f"{cell.noise_key}/{10**7}", np.arange(1), 0)).metrics(0.9)
    for variable, value in exact.metrics(0.9).items():
        assert got[variable] == pytest.approx(value, rel=0.02), variable


def test_more_laplace_terms_than_observations_match_importance_sampling():
    cell = setting(operator="volterra", prior=series("laplace", penalty=0.5), sigma=0.5)
    data, posterior = solve(cell, 2, 0)
    linear = data.likelihood(cell.operator.basis, 40)
    [observed] = linear.observe(Noise(f"{cell.noise_key}/2", np.arange(1), linear.width))
    rng = np.random.default_rng(0)
    terms = rng.geometric(1 - np.exp(-0.5), 200_000)
    f = rng.laplace(size=(terms.size, 40)) * (np.arange(40) < terms[:, None])
    weights = np.exp(-np.sum((observed - f @ linear.matrix.T) ** 2, axis=1) / 2 / 0.125)
    weights /= weights.sum()
    got = posterior.metrics(0.95)
    assert got["posterior_terms"] == pytest.approx(weights @ terms, rel=0.02)
    spread = np.sqrt(weights @ np.sum((f - weights @ f) ** 2, axis=1))
    assert got["spread"] == pytest.approx(spread, rel=0.02)


def test_efficiency_does_not_fall_with_n():
    def steps_for_each_effective_draw(n):
        cell = setting(operator="volterra", prior=series("laplace", terms=32, basis="legendre"))
        chains = solve(cell, n, 0)[1].function().chains
        return chains._steps * chains._thinning * chains.draws.states.size / chains.ess()

    small, large, huge = map(steps_for_each_effective_draw, (10**3, 10**8, 10**15))
    assert max(large, huge) < min(small, 2)


def test_a_cell_does_not_depend_on_the_other_seeds():
    keys = {"prior": series("laplace", basis="fourier", terms=16), "n": 1000}
    together, alone = compute(seeds=[0, 5], **keys), compute(seeds=[5], **keys)
    assert {name: values[1] for name, values in together.items()} == pytest.approx(
        {name: values[0] for name, values in alone.items()}
    )


def test_chains_that_cannot_move_fail(monkeypatch):
    monkeypatch.setattr("invstore.engine.sampling.chains._MOST_STEPS", 8)
    monkeypatch.setattr("invstore.engine.sampling.chains._MOST_EFFORT", 16)

    class Cliffs(LeastSquares):
        """Rough at every scale that a path can take."""

        is_quadratic = False

        def evaluate(self, f):
            value, gradient = super().evaluate(f)
            return value + 200 * np.sin(1e9 * f[:, 0]), gradient

    with pytest.raises(LimitError, match="have not mixed"):
        chains_for(Cliffs(np.eye(2), np.zeros(2)), Normal(), np.ones(2), 1)


def test_effective_sizes_are_those_of_an_autoregression():
    noise = np.random.default_rng(0).normal(size=(2000, 32, 2))
    correlation = np.array([0, 0.8])
    for t in range(1, len(noise)):
        noise[t] = correlation * noise[t - 1] + np.sqrt(1 - correlation**2) * noise[t]
    expected = 64_000 * (1 - correlation) / (1 + correlation)
    assert effective_sizes(noise) == pytest.approx(expected, rel=0.1)


def test_chains_that_disagree_count_as_one_draw_each_at_most():
    rng = np.random.default_rng(0)
    apart = 100 * rng.normal(size=(1, 64, 1)) + rng.normal(size=(50, 64, 1))
    assert smallest_effective_size(apart) <= 64


@pytest.mark.parametrize(
    ("keys", "has_chain"),
    [
        ({"prior": series("laplace")}, False),
        ({"prior": series("laplace"), "norm": "sup"}, False),
        ({"prior": series("gaussian", basis="legendre")}, False),
        ({"prior": series("laplace", basis="legendre")}, True),
        ({"prior": series("laplace"), "design": "random"}, True),
        ({"prior": series("laplace"), "norm": "point"}, True),
        ({"prior": "gaussian", "model": "binary"}, True),
        ({"prior": "histogram", "model": "density"}, False),
        ({"prior": "kernel_mixture", "model": "density"}, True),
    ],
)
def test_ess_is_declared_exactly_where_a_chain_runs(keys, has_chain):
    declared = set(setting(**keys).variables)
    assert ("ess" in declared) == has_chain
    assert set(compute(n=30_000, seeds=1, level=0.5, **keys)) == declared

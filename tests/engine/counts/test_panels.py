"""The rules that stand for a sample, against plain sums over its points."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from invstore.engine.counts.binary import BinaryData
from invstore.engine.counts.data import FINEST
from invstore.engine.counts.density import DensityData
from invstore.engine.counts.log_density import Exponential
from invstore.engine.counts.panels import condense
from invstore.engine.laws import Normal
from invstore.engine.operators import Identity
from invstore.engine.sampling.approximation import approximate
from invstore.engine.sampling.target import Target
from tests.engine.cells import setting
from tests.engine.counts.plain import cosines


@pytest.mark.parametrize("size", [1, 2, 9, 5000])
def test_two_nodes_keep_four_moments_of_each_panel(size):
    rng = np.random.default_rng(size)
    x = np.unique([0, *rng.beta(0.3, 2, size), 1])
    counts, edges = 1.0 * rng.poisson(1.5, x.size), np.array([0, 0.1, 0.125, 0.5, 0.75, 1])
    nodes, weights = condense(x, counts, edges)
    assert nodes.size <= min(10, np.count_nonzero(counts))
    assert np.all(weights > 0)
    for power in range(4):
        got = np.histogram(nodes, edges, weights=weights * nodes**power)[0]
        assert got == pytest.approx(np.histogram(x, edges, weights=counts * x**power)[0])


@pytest.mark.parametrize("n", [40, 20_000])
@pytest.mark.parametrize("model", ["density", "binary"])
def test_the_chains_likelihood_has_few_nodes_and_is_the_sum_over_the_points(model, n):
    rng, terms = np.random.default_rng(0), 12
    x = rng.beta(2, 3, n)
    y = 1.0 * (rng.random(n) < x)
    data = DensityData.observed(x) if model == "density" else BinaryData.observed(x, y)
    likelihood = data.observation(Identity().basis).likelihood(terms)
    target = Target.of(approximate(likelihood, Normal(), np.ones(terms), np.empty(0))).cheapest()
    f = target.at(np.zeros(50, int), rng.normal(size=(50, terms))).coefficients
    values, mesh = f @ cosines(x, terms).T, (np.arange(4000) + 0.5) / 4000
    if model == "density":
        plain = values.sum(axis=1) - n * special.logsumexp(f @ cosines(mesh, terms).T, axis=1)
    else:
        plain = special.log_expit((2 * y - 1) * values).sum(axis=1)
    cheap = target.approximations[0].likelihood
    assert cheap.panels <= 128
    assert np.std(cheap.evaluate(f)[0] - plain) < 0.015


def test_a_peak_between_the_nodes_gains_no_more_than_one_on_a_node():
    likelihood = Exponential(5, 8, DensityData.observed(np.array([0.5])), Identity().basis)
    assert likelihood.evaluate(np.array([[0, 0, -1e4, 0, 0]]))[0] == pytest.approx(np.log(16))


@pytest.mark.parametrize("model", ["density", "binary"])
@pytest.mark.parametrize("name", ["db2", "db3"])
def test_rough_wavelets_get_enough_panels_for_a_huge_sample(model, name):
    given = setting(
        model=model, prior={"kind": "series", "basis": {"kind": "wavelet", "name": name}}
    )
    data = given.model.simulate(given, 10**12, np.random.default_rng(0))
    few = data.observation(given.prior.system(given.operator)).likelihood(11)
    many, f = replace(few, panels=FINEST), np.zeros(11)
    for _ in range(6):
        information = many.information(f) + np.eye(11)
        f = f + np.linalg.solve(information, many.evaluate(f[None])[1][0] - f)
    pull = (few.evaluate(f[None])[1] - many.evaluate(f[None])[1])[0]
    moved_in_sds = np.sqrt(pull @ np.linalg.solve(information, pull) / 11)
    assert moved_in_sds < 0.1

"""A declared margin exponent is that of the truth which the data come from."""

import numpy as np
import pytest
from scipy.special import expit

from invstore import InputError
from invstore.engine.solver import solve
from tests.engine.cells import setting

COSINE = {"kind": "coefficients", "values": [7, 1]}
X = (np.arange(20_000) + 0.3) / 20_000


def binary(margin, **keys):
    return setting(model={"kind": "binary", "margin": margin}, **keys)


def bent(x, margin):
    return np.sqrt(2) * np.sign(np.cos(np.pi * x)) * np.abs(np.cos(np.pi * x)) ** (1 / margin)


@pytest.mark.parametrize("margin", [0.5, 3])
@pytest.mark.parametrize("truth", ["power", "oscillating"])
def test_the_mass_near_one_half_grows_with_the_declared_power(truth, margin):
    cell = binary(margin, truth=truth)
    data = cell.model.simulate(cell, 10, np.random.default_rng(0))
    near, far = np.quantile(np.abs(data.truth_image(X) - 0.5), [0.002, 0.02])
    assert np.log(10) / np.log(far / near) == pytest.approx(margin, rel=0.05)


def test_the_outcomes_and_the_distances_are_those_of_the_bent_truth():
    cell = binary(2, truth=COSINE, prior={"kind": "series", "terms": 24})
    data, posterior = solve(cell, 10**13, 0)
    away = np.abs(data.x - 0.5) > 1e-3
    shares = (data.successes / data.counts)[away]
    assert np.abs(shares - expit(bent(data.x[away], 2))).max() < 1e-3
    series = posterior.function().series
    miss = series.basis.combine(X, series.coefficients) - bent(X, 2)
    assert posterior.metrics(0.9)["error"] == pytest.approx(np.sqrt(np.mean(miss**2)), rel=0.005)


def test_a_cusp_is_infinite_in_a_strong_sobolev_norm():
    keys = {"beta": 3, "prior": "series", "norm": {"kind": "sobolev", "order": 1}}
    assert binary(1.5, **keys).unmet() is None
    with pytest.raises(InputError, match="only below the order 1"):
        binary(2, **keys)

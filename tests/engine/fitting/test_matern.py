import itertools

import numpy as np
import pytest
from scipy import integrate, stats

from invstore.engine.fitting import matern, shrinkage
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.wide import Padded
from invstore.engine.functions import View
from invstore.engine.operators import Heat, Identity, Volterra
from invstore.inference import bands

AT = np.array([0, 0.3, 0.77, 1])


def kriging(prior, x, y, sd, known, view):
    """The mixture over every node and ratio, in observation space and with no pooling."""
    design, seen = prior.regressors(View(x, True)) / sd[:, None], prior.regressors(view)
    (flat, rough), (flat_at, rough_at) = (np.split(m, [prior.flat], 1) for m in (design, seen))
    y, free = y / sd, len(y) - prior.flat
    lengths = np.exp(np.arange(0, 36, 0.25))
    masses = 1 / np.hypot(1, lengths / (30 * np.sqrt(len(y))))
    rows = []
    for i, j in prior.lattice():
        scales = prior.scales(matern.ORDERS[i], matern.LENGTHS[j])
        # What the flat functions can make of a wave adds nothing to the model.
        shared = np.linalg.lstsq(flat, rough)[0]
        left, left_at = (rough - flat @ shared) * scales, (rough_at - flat_at @ shared) * scales
        for length, mass in zip(lengths[:34], masses / masses.sum(), strict=False):
            b, b_at = (m * length / np.linalg.norm(left) for m in (left, left_at))
            inverse = np.linalg.inv(np.eye(len(y)) + b @ b.T)
            information = flat.T @ inverse @ flat
            plane = np.linalg.solve(information, flat.T @ inverse @ y)
            residual, cross = y - flat @ plane, b_at @ b.T
            squares, lever = residual @ inverse @ residual, flat_at - cross @ inverse @ flat
            variance = (b_at**2).sum(1) - np.diag(cross @ inverse @ cross.T)
            variance += np.diag(lever @ np.linalg.solve(information, lever.T))
            log = np.log(mass) + np.linalg.slogdet(inverse)[1] / 2
            log -= np.linalg.slogdet(information)[1] / 2
            log -= squares / 2 if known else free / 2 * np.log(squares)
            mean = flat_at @ plane + cross @ inverse @ residual
            rows.append((log, mean, variance * (1 if known else squares / free)))
    logs, means, variances = map(np.array, zip(*rows, strict=True))
    law = (stats.norm if known else stats.t(free)), means, np.sqrt(variances)
    return np.exp(logs - np.logaddexp.reduce(logs)), *law


@pytest.mark.parametrize(
    ("operator", "known", "image"),
    [(Identity(), False, False), (Volterra(), True, False), (Volterra(), False, True)],
)
def test_the_posterior_is_the_mixture_that_kriging_gives(operator, known, image):
    rng = np.random.default_rng(1)
    x, sd = np.round(rng.random(20), 1) ** 2, rng.uniform(0.05, 0.2, 20) if known else np.ones(20)
    y = np.sin(5 * x) + 0.1 * rng.standard_normal(20)
    prior, view = matern.Matern(operator, operator.smoothing > 0, 16), View(AT, image)
    data = Measurements.pooled(x, y, sd if known else None)
    posterior = matern.MaternPosterior(data, prior, [(0, 0)])
    mean, spread, lower, upper = bands.summarise(posterior, view, 0.9)

    weights, law, means, scales = kriging(prior, x, y, sd, known, view)
    expected = np.sqrt(weights @ (scales**2 * law.var() + (means - weights @ means) ** 2))
    assert (mean - weights @ means) / expected == pytest.approx(0, abs=2e-3)
    assert spread == pytest.approx(expected, rel=3e-3)
    assert weights @ law.cdf((lower - means) / scales) == pytest.approx(0.05, abs=5e-4)
    assert weights @ law.cdf((upper - means) / scales) == pytest.approx(0.95, abs=5e-4)

    draws = posterior.draws(view, 20_000, rng)
    assert (draws.mean(axis=0) - mean) / spread == pytest.approx(0, abs=0.03)
    assert draws.std(axis=0) == pytest.approx(spread, rel=0.03)


@pytest.mark.parametrize("noise", [0.1, 1e-8])
def test_the_quick_decomposition_of_a_large_problem_changes_nothing(noise, monkeypatch):
    rng = np.random.default_rng(2)
    x = rng.random(100)
    data = Measurements.pooled(x, np.sin(20 * x) + noise * rng.standard_normal(100), None)
    found = []
    for large in (1000, 0):
        monkeypatch.setattr(shrinkage, "_LARGE", large)
        posterior = matern.MaternPosterior(data, matern.Matern(Volterra(), True, 64), [(3, 3)])
        found.append(np.array(posterior.marginals(View(AT)).moments()))
    assert (found[1] - found[0]) / found[0][1] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("freedom", [3, 5, 30, 200, 10**6])
def test_the_noise_levels_make_students_law(freedom):
    levels, weights = matern.noise_levels(freedom)
    mass = weights @ stats.norm.cdf(stats.t.ppf(0.975, freedom) / np.sqrt(levels * freedom))
    assert mass == pytest.approx(0.975, abs=2e-4)
    assert weights @ levels == pytest.approx(1 / (freedom - 2), rel=1e-6)


def test_the_padded_functions_have_the_integrals_that_quadrature_gives():
    k = np.arange(1, 9)
    for x, found in zip((-0.2, 0.6), Padded().integrals(np.array([-0.2, 0.6]), 8), strict=True):
        expected = integrate.quad_vec(lambda t: Padded().values(np.array([t]), k)[0], 0, x)[0]
        assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("dim", [1, 2])
def test_the_waves_have_the_matern_variogram(dim):
    prior, length = matern.Matern(Identity(dim=dim), False, 4000), 0.15
    lags = np.array([0, 0.1, 0.2, 0.3])
    x = 0.35 + (lags if dim == 1 else np.outer(lags, [0.6, 0.8]))
    paths = prior.regressors(View(x))[:, prior.flat :] * prior.scales(1.5, length)
    variogram, r = ((paths[1:] - paths[0]) ** 2).sum(axis=1), np.sqrt(3) * lags[1:] / length
    ratios = variogram / (1 - (1 + r) * np.exp(-r))
    assert all(a == pytest.approx(b, rel=0.01) for a, b in itertools.pairwise(ratios))


def test_no_waves_are_added_that_the_operator_hides(monkeypatch):
    monkeypatch.setattr(matern, "MOST_WAVES", 256)
    x = np.linspace(0, 1, 150)
    fitted = matern.default_posterior(Measurements.pooled(x, np.sin(80 * x), None), Heat(), False)
    assert fitted.pattern > 5
    assert fitted.waves == 128

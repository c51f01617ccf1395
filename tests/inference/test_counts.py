import numpy as np
import pytest
from scipy import special, stats

import invstore
from invstore import InputError

RNG = np.random.default_rng(2)
SAMPLE = np.where(RNG.random(400) < 0.35, RNG.normal(120, 15, 400), RNG.normal(260, 25, 400))


def covers(band, truth):
    return float(((band["lower"] <= truth) & (truth <= band["upper"])).mean())


def test_a_density_with_two_modes_is_found_in_the_users_units():
    at = np.linspace(0, 400, 101)
    truth = 0.35 * stats.norm.pdf(at, 120, 15) + 0.65 * stats.norm.pdf(at, 260, 25)
    posterior = invstore.fit(SAMPLE, model="density")
    band = posterior.predict(at)
    assert band["mean"].integrate("x") == pytest.approx(1, abs=0.005)
    assert np.abs(band["mean"] - truth).integrate("x") < 0.15
    assert covers(band.where(truth > 5e-4, drop=False).dropna("x"), truth[truth > 5e-4]) > 0.85
    assert band["mean"][0] == 0
    assert posterior.summary()["ess"] > 100


def test_a_density_keeps_its_height_at_a_hard_edge():
    sample = np.random.default_rng(1).exponential(2, 500)
    at = np.array([0.05, 1, 3])
    assert covers(invstore.fit(sample, model="density").predict(at), np.exp(-at / 2) / 2) == 1


def test_a_histogram_has_the_dirichlet_mean():
    prior = {"kind": "histogram", "bins": 4}
    posterior = invstore.fit(SAMPLE, model="density", prior=prior, domain=(0, 400))
    counts = np.histogram(SAMPLE, 4, (0, 400))[0]
    mean = posterior.predict([50, 150, 250, 350])["mean"].values
    assert mean == pytest.approx((counts + 1) / 404 / 100, rel=0.02)


@pytest.mark.parametrize(
    ("link", "chance"), [("logistic", special.expit), ("probit", special.ndtr)]
)
def test_binary_outcomes_give_the_latent_function_and_the_probability(link, chance):
    rng, at = np.random.default_rng(2), np.linspace(0, 50, 21)
    x = rng.uniform(0, 50, 600)
    y = np.where(rng.random(600) < chance(1.5 * np.sin(x / 8)), "yes", "no")
    posterior = invstore.fit(x, y, model={"kind": "binary", "link": link})
    latent, probability = posterior.predict(at), posterior.predict(at, image=True)
    assert covers(latent, 1.5 * np.sin(at / 8)) > 0.9
    assert probability["upper"].values == pytest.approx(chance(latent["upper"].values), abs=0.01)
    assert float(probability["sd"].max()) < 0.15


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "density", "y": SAMPLE}, "omit y"),
        ({"model": "density", "sigma": 1}, "has no sigma"),
        ({"model": "density", "operator": "volterra"}, "has no operator"),
        ({"model": "density", "domain": (0, 200)}, "outside the domain"),
        ({"model": "binary", "y": SAMPLE}, "not 0 or 1"),
        ({"model": "binary", "y": SAMPLE > 0}, "is 1 in every row"),
        ({"model": "binary", "y": SAMPLE > 200, "prior": "histogram"}, "prior on densities"),
        ({"y": SAMPLE, "prior": "histogram"}, "histogram prior has no posterior"),
    ],
)
def test_what_a_model_cannot_use_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        invstore.fit(SAMPLE, **given)

import numpy as np
import pytest

import invstore
from invstore import InputError, InvstoreError

AT = np.linspace(0.05, 0.95, 10)


def declared(store, **keys):
    store.declare({"name": "study", "prior": "gaussian", "beta": 1, "n": 50, "seeds": 5} | keys)
    return store


def test_a_replay_has_the_numbers_that_were_stored(store):
    laplace = {"kind": "series", "coefficients": "laplace", "label": "laplace"}
    priors = ["gaussian", "gaussian_mixture", laplace]
    declared(store, operator="volterra", prior=priors, beta=[1, 2], n=[100, 10**6]).run(
        "study", workers=1
    )
    for prior in ("gaussian", "gaussian_mixture", "laplace"):
        cell = {"prior": prior, "beta": 2, "n": 10**6, "seed": 3}
        stored = store.open("study").sel(cell).drop_vars("status").compute()
        expected = {name: float(value) for name, value in stored.items() if value.notnull()}
        posterior = store.replay("study", **cell)
        assert posterior.summary() == pytest.approx(expected, rel=1e-6)
        assert posterior.mass_outside(expected["radius"]) == pytest.approx(0.05, abs=1e-3)


def test_the_curves_of_a_replay_give_its_error_and_its_spread(store):
    posterior = declared(store, operator="volterra", beta=2, n=1000).replay("study", seed=1)
    x = (np.arange(500) + 0.5) / 500
    band, summary = posterior.predict(x), posterior.summary()
    error = np.sqrt(((band["mean"] - posterior.truth(x)) ** 2).mean())
    assert float(error) == pytest.approx(summary["error"], rel=2e-3)
    assert float(np.sqrt((band["sd"] ** 2).mean())) == pytest.approx(summary["spread"], rel=2e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"operator": "volterra"},
        {"operator": "convolution"},
        {"operator": "poisson", "design": "random", "sigma": 0.01},
    ],
)
def test_the_data_that_a_replay_plots_are_those_that_it_was_fitted_to(store, keys):
    prior = {"kind": "gaussian", "smoothness": 2, "scale": 1, "basis": "eigen"}
    posterior = declared(store, prior=prior, **keys).replay("study", seed=2)
    x, y, *_ = posterior._scene.observations()
    given = {"operator": keys["operator"], "sigma": keys.get("sigma", 1), "prior": prior}
    again = invstore.fit(x, y, domain=(0, 1), offset=0, **given).predict(AT)
    assert posterior.predict(AT)["mean"].values == pytest.approx(again["mean"].values, abs=1e-3)


def test_a_truth_has_no_value_at_its_pole(store):
    truth = declared(store, model="white_noise", beta=0.4).replay("study").truth([0, 0.5])
    assert np.isnan(truth).values.tolist() == [True, False]


def test_heat_at_a_huge_n_has_finite_and_positive_variances(store):
    band = declared(store, operator="heat", n=10**9).replay("study").predict(AT)
    assert np.isfinite(band.to_dataarray()).all()
    assert (band["sd"] > 0).all()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"beta": 3}, "beta"),
        ({}, "beta"),
        ({"beta": 1, "seed": -1}, "seed must be a whole number"),
        ({"beta": 0.25}, "not applicable"),
    ],
)
def test_a_cell_that_the_study_lacks_is_refused(store, labels, message):
    with pytest.raises(InvstoreError, match=message):
        declared(store, beta=[0.25, 1]).replay("study", **labels)


def test_a_model_of_ones_own_has_nothing_to_replay(store):
    with pytest.raises(InputError, match="no posterior to replay"):
        declared(store, model=f"{simulate.__module__}:simulate").replay("study")


def simulate(rng, **keys):
    return {"value": rng.random()}


def test_a_cell_of_other_numerics_is_not_replayed_as_if_it_were_the_same(store, monkeypatch):
    store.declare({"name": "old", "prior": "gaussian", "beta": 1, "n": 100, "seeds": 1})
    monkeypatch.setattr("invstore.engine.priors.gaussian.Gaussian.version", 2)
    with pytest.raises(InputError, match="numerics of another release"):
        store.replay("old")


def test_the_labels_of_a_selected_cell_pick_it_for_a_replay(store):
    declared(store).run("study", workers=1)
    errors = store.open("study")["error"].squeeze().compute()
    worst = store.replay("study", prior=errors.prior, n=errors.n, seed=errors.idxmax("seed"))
    assert worst.summary()["error"] == pytest.approx(errors.max())
    assert "gaussian, β = 1" in repr(worst)


def test_a_replay_names_the_labels_that_picked_it(store):
    posterior = declared(store, sigma=[0.01, 0.1]).replay("study", sigma=0.1)
    assert "gaussian, sigma = 0.1, β = 1, n = 50, seed 0" in repr(posterior)

"""From a declaration to a verdict."""

import pytest


def rates(store, **keys):
    sizes = {"from": 1e8, "to": 1e12, "points": 5}
    store.run({"name": "study", "operator": "volterra", "n": sizes} | keys, workers=1)
    return store.open("study").invstore.rates


def test_a_true_theorem_on_a_short_range_is_not_refuted(store):
    sizes = {"from": 1e2, "to": 1e5, "points": 7}
    judge = rates(store, prior=["gaussian_mixture", "series"], beta=2, n=sizes, seeds=50)
    for metric in "radius", "error":
        assert (judge(metric)["verdict"] == "unsettled").all()


def test_a_rate_that_no_sample_size_shows_agrees_by_its_computed_limit(store):
    """The bias has nearly saturated: (1 + 2s)·(β − order)/(2a + 3) is 0.27."""
    prior = {"kind": "gaussian", "smoothness": 1, "scale_exponent": -0.35}
    norm = {"kind": "sobolev", "order": -0.5}
    found = rates(store, prior=prior, beta=4, norm=norm, seeds=30)().squeeze()
    assert found["exponent"] < 0.26
    assert (float(found["limit"]), found["verdict"]) == (pytest.approx(0.27, abs=1e-4), "agrees")


def test_the_mixture_past_its_limit_is_slower_than_minimax(store):
    prior, sizes = {"kind": "gaussian_mixture"}, {"from": 1e6, "to": 1e14, "points": 5}
    judge = rates(store, prior=prior, beta=3, n=sizes, seeds=300)
    assert judge()["verdict"].item() == "agrees"
    assert judge(predicted=1 / 3)["verdict"].item() == "slower"

"""From a declaration to a verdict."""

import pytest


def rates(store, **keys):
    sizes = {"from": 1e8, "to": 1e12, "points": 5}
    store.run({"name": "study", "operator": "volterra", "n": sizes} | keys, workers=1)
    return store.open("study").invstore.rates


@pytest.mark.parametrize("metric", ["radius", "error"])
def test_the_flagship_pairs_agree_with_theorem_5_1(store, metric):
    levels = [0.5, 1, 2]
    prior = {"kind": "gaussian", "smoothness": levels}
    found = rates(store, prior=prior, beta=levels, seeds=2000)(metric)
    assert (found["verdict"] == "agrees").all()
    assert abs(found["exponent"] - found["predicted"]).max() < 0.01


@pytest.mark.parametrize("metric", ["radius", "error"])
def test_a_true_theorem_on_a_short_range_is_not_refuted(store, metric):
    prior, sizes = {"kind": "gaussian", "smoothness": 2}, {"from": 1e2, "to": 1e4, "points": 5}
    found = rates(store, prior=prior, beta=2, n=sizes, seeds=2000)(metric)
    assert found["verdict"].item() == "unsettled"


def test_the_mixture_past_its_limit_is_slower_than_minimax(store):
    judge = rates(store, prior={"kind": "gaussian_mixture", "smoothness": 1}, beta=3, seeds=1000)
    assert judge()["verdict"].item() == "agrees"
    assert judge(predicted=1 / 3)["verdict"].item() == "slower"

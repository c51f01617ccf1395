import itertools
import random

import dask
import numpy as np
import pytest

from invstore import InputError, Store
from tests.storage.writer import Writer

GRID = {"operator": ["volterra", "poisson"], "beta": [0.5, 1, 2], "n": [10, 100, 1000]}
TIED = {"kind": "gaussian", "smoothness": [1, 3, "beta"]}


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("declared"))
    store.declare(GRID | {"name": "a", "prior": TIED, "seeds": 2})
    store.declare({"name": "b", "prior": "gaussian", "beta": 1, "n": [100, 7], "seeds": 2})
    return store


def found(cube):
    names = "operator", "prior_smoothness", "beta", "n"
    return sorted(zip(*(cube[n].values for n in names), strict=True)) if cube.n.size else []


@pytest.mark.parametrize("seed", range(25))
def test_a_query_gives_what_a_loop_over_all_configurations_does(declared, seed):
    rng = random.Random(seed)
    rows = {(o, s or b, b, n) for o, b, n, s in itertools.product(*GRID.values(), [1, 3, None])}
    rows |= {("identity", 1, 1, 100), ("identity", 1, 1, 7)}
    filters, axes = {}, [sorted(set(axis)) for axis in zip(*rows, strict=True)]
    for index, name in rng.sample([*enumerate(["operator", "prior_smoothness", "beta", "n"])], 2):
        low, high = sorted(rng.sample(range(len(axes[index])), 2))
        a, b = axes[index][low], axes[index][high]
        ranges = [(slice(a, b), axes[index][low : high + 1]), (slice(b, None), axes[index][high:])]
        filters[name], kept = rng.choice([(a, [a]), ([a, b], [a, b]), *(ranges if index else [])])
        rows = {row for row in rows if row[index] in kept}
    assert found(declared.query(**filters)) == sorted(rows)


@pytest.mark.parametrize(
    ("conditions", "keywords"),
    [
        (["n>10", "n <= 1e2"], {"n": 100}),
        (["beta=0.5,1", "beta<1"], {"beta": 0.5}),
        (["operator=Volterra", "prior_kind=gaussian"], {"operator": "volterra", "level": 0.95}),
        (["label=gaussian(smoothness=3)"], {"prior_smoothness": 3}),
        (["experiment=b"], {"operator": "identity"}),
    ],
)
def test_conditions_as_text_equal_keywords(declared, conditions, keywords):
    assert found(declared.query(*conditions)) == found(declared.query(**keywords)) != []


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"prior_smothness": 1}, r"Did you mean prior_smoothness\? Known: .*beta.*operator"),
        ({"n": "many"}, 'n must be compared with a number, not "many"'),
        ({"beta": float("nan")}, "beta must be compared with a number"),
        ({"beta": slice(1, 2, 1)}, "without a step"),
        ({"operator": slice("a", "z")}, "operator must be compared with a number"),
    ],
)
def test_a_mistake_in_a_query_is_named(declared, filters, message):
    with pytest.raises(InputError, match=message):
        declared.query(**filters)


@pytest.mark.parametrize("filters", [{"beta": 9}, {"n": []}, {"operator_time": 1}, {"label": "x"}])
def test_no_match_is_an_empty_result(declared, store, filters):
    for own in declared, store:
        assert own.query(**filters).invstore.summary().compute().sizes == {"configuration": 0}


def test_a_label_is_found_as_typed_before_it_is_read_as_a_list_or_a_number(store, study):
    labels = ["=1+1", "1+1", "a,b", "a", "b", " a", "007", "7", "true", ">2", "f(x"]
    priors = [{"kind": "gaussian", "scale": i + 1, "label": text} for i, text in enumerate(labels)]
    store.declare(study | {"prior": priors, "beta": 1, "n": 10})

    def matched(*conditions, **keywords):
        return [labels[int(s) - 1] for s in store.query(*conditions, **keywords).prior_scale.values]

    for label in labels:
        assert matched(f"label={label}") == matched(label=label) == [label]
    assert matched("label==a", "beta==1") == ["a"]
    assert matched("label = b, 7") == matched(label=["b", 7]) == ["b", "7"]


def test_a_ragged_query_marks_what_was_not_declared(store):
    text = {"prior": "gaussian", "beta": 1}
    Writer(store, text | {"name": "a", "n": [1, 2], "seeds": 2}).commit([0, 1], [0])
    Writer(store, text | {"name": "b", "n": [2, 3], "seeds": [1, 9]}).commit([1], [9])
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        cube = store.query()
    assert cube.seed.values.tolist() == [0, 1, 9]
    assert cube.status.values.tolist() == [[1, 0, 4], [1, 0, 0], [4, 0, 1]]
    assert cube.radius.fillna(-1).values.tolist() == [[0, -1, -1], [1000, -1, -1], [-1, -1, 1009]]


def test_an_earlier_revision_counts_only_with_what_it_computed(store):
    text = {"name": "a", "prior": "gaussian", "beta": 1}
    Writer(store, text | {"n": [1, 2], "seeds": 10**6}).commit([0], [0, 1, 2])
    store.declare(text | {"n": 3, "seeds": 2})
    assert store.query().status.values.tolist() == [[1, 1, 1], [0, 0, 4]]
    assert store.query(revision=1).status.shape == (2, 10**6)


def test_new_numerics_are_computed_afresh_and_a_query_gives_the_newest(store, monkeypatch):
    text = {"name": "old", "prior": "gaussian", "beta": 1, "n": [1, 2], "seeds": 1}
    Writer(store, text).commit([0, 1], [0])
    monkeypatch.setattr("invstore.engine.setting.VERSION", 99)
    assert store.run(text | {"name": "new", "n": 2}).computed == 1
    cube = store.query()
    assert (cube.n.values.tolist(), cube.numerics_age.values.tolist()) == ([1, 2], [1, 0])
    assert cube.radius.values.ravel().tolist() == [0, store.open("new").radius.values.item()]
    assert store.query(experiment="old").radius.values.ravel().tolist() == [0, 1000]
    assert (store.run("old").revision, store.runs()["computed"].iloc[-1]) == (2, 1)


def test_a_query_has_the_summary_and_the_rates_of_its_experiment(store, study):
    store.run(study)
    query, cube = store.query(beta=2), store.open("study").sel(beta=2)
    np.testing.assert_allclose(
        query.invstore.summary().error, cube.error.mean("seed").values.ravel()
    )
    for name in "exponent", "predicted":
        np.testing.assert_allclose(query.invstore.rates()[name], cube.invstore.rates()[name])


def test_configurations_that_differ_only_in_an_array_are_told_apart(store, study):
    truths = [{"kind": "coefficients", "values": [i] * size} for i in (1, 2) for size in (2, 99)]
    store.declare(study | {"truth": truths})
    assert len(set(store.query(n=100).truth_values.values)) == 4


def test_a_few_seeds_of_a_billion_are_chosen_without_listing_the_rest(store):
    store.declare({"prior": "gaussian", "beta": 1, "n": 1, "seeds": 10**9})
    assert store.query("seed>999999997").seed.values.tolist() == [10**9 - 2, 10**9 - 1]
    assert store.query("seed<3", seed=[2, 0, 7]).seed.values.tolist() == [0, 2]
    assert store.query().sizes["seed"] == 10**9

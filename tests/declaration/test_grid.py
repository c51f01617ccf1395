import hashlib

import numpy as np
import pytest

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand


def grid(**keys):
    return expand(parse({"prior": "gaussian", "beta": 1, "n": 10, "seeds": 1} | keys))


def identity(**keys):
    (setting,) = grid(**keys).settings
    return setting.identity


def gaussian(**parameters):
    return {"kind": "gaussian", **parameters}


@pytest.mark.parametrize(
    ("prior", "labels"),
    [
        (gaussian(smoothness=2), ["gaussian"]),
        (gaussian(smoothness=[2, "beta"]), ["gaussian(smoothness=2)", "gaussian(smoothness=beta)"]),
        (
            [gaussian(smoothness=0.5, scale=2), "gaussian"],
            ["gaussian(scale=2, smoothness=0.5)", "gaussian(scale=1, smoothness=1)"],
        ),
        (
            [gaussian(scale=[1, 2], label="<b>"), "gaussian"],
            ["<b>(scale=1)", "<b>(scale=2)", "gaussian"],
        ),
    ],
)
def test_labels_add_only_what_tells_variants_apart(prior, labels):
    assert grid(prior=prior).layout.coordinates["prior"].values == labels


def test_a_list_is_a_leading_dimension_and_numbers_are_sorted():
    layout = grid(sigma=[2, 1], operator=["volterra"]).layout
    assert layout.dimensions == ("operator", "sigma", "prior", "beta", "n")
    assert layout.coordinates["sigma"].values == [1, 2]


def test_a_tied_smoothness_follows_beta():
    layout = grid(prior=gaussian(smoothness=[3, "beta"]), beta=[1, 2]).layout
    assert layout.coordinates["prior_smoothness"] == (("prior", "beta"), [3, 3, 1, 2])


@pytest.mark.parametrize(
    "spelling",
    [
        {"beta": 1.0},
        {"beta": np.float32(1)},
        {"beta": np.array([1])},
        {"beta": 1 + 1e-14},
        {"prior": gaussian(smoothness="beta", scale=1.0, label="mine")},
        {"prior": "Gaussian", "operator": {"kind": "identity"}, "level": 0.9 + 0.05},
    ],
)
def test_every_spelling_of_a_setting_has_one_identity(spelling):
    assert identity(**spelling) == identity()


def test_every_change_of_a_setting_has_its_own_identity():
    changes = [{}, {"beta": 1 + 1e-10}, {"sigma": 2}, {"level": 0.9}, {"model": "white_noise"}]
    changes += [{"prior": gaussian(scale=2)}, {"prior": gaussian(smoothness=2)}]
    assert len({identity(**change) for change in changes}) == len(changes)


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@pytest.mark.parametrize(
    ("keys", "canonical"),
    [
        ({}, '{"beta":1,"prior":"gaussian"}'),
        (
            {"operator": "volterra", "prior": gaussian(smoothness=0.5), "beta": 0.1 + 0.2},
            '{"beta":0.3,"operator":"volterra","prior":{"kind":"gaussian","smoothness":0.5}}',
        ),
        (
            {"model": "white_noise", "prior": gaussian(scale=2.0), "sigma": 1e-5},
            '{"beta":1,"model":"white_noise","prior":{"kind":"gaussian","scale":2},"sigma":1e-05}',
        ),
    ],
)
def test_identities_are_pinned_so_that_no_refactor_orphans_results(keys, canonical):
    (setting,) = grid(**keys).settings
    assert setting.family == sha(canonical)
    assert setting.identity == sha(f'["{sha(canonical)}",{{}}]')


def test_new_numerics_change_the_identity_and_keep_the_family(monkeypatch):
    (old,) = grid().settings
    monkeypatch.setattr("invstore.engine.setting.VERSION", 99)
    (new,) = grid().settings
    assert new.identity != old.identity
    assert new.family == old.family

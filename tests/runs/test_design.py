"""A user's own model may have any keys, with any values."""

import math
import statistics
import warnings

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from scipy import stats

from invstore import NotApplicable, Store


def test_a_study_needs_no_key_at_all(store):
    done = store.run({"name": "bare", "model": lambda rng: {"x": rng.random()}, "seeds": 3})
    expected = [np.random.default_rng(seed).random() for seed in range(3)]
    assert xr.open_zarr(done.path).x.values.tolist() == expected
    assert "n" not in store.query().coords


@pytest.mark.parametrize("place", ["postgresql"], indirect=True)
def test_values_arrive_as_written(place):
    def simulate(rng, mu, n, beta, design, estimator, law):
        return {
            "mu": mu,
            "kinds": [type(mu) is float, type(n) is int, beta == "any"],
            "estimate": estimator(design[:3]) + law.mean(),
            "gaps": np.isnan(design).sum(),
            "draw": rng.random(),
        }

    store, mu = Store(**place), [1 - 1e-13, 1.0, 2, math.inf]
    keys = {"mu": mu, "n": [0, 1e3, math.inf], "beta": "any", "law": stats.norm(10)}
    keys |= {"design": {"values": np.array([1, 2, 6, np.nan])}}
    keys |= {"estimator": [np.mean, {"function": "statistics:median"}, lambda x: max(x)]}
    store.run({"name": "a", "model": simulate, "seeds": 1} | keys, workers=1)
    cube = store.open("a").squeeze()
    assert cube.mu.values.tolist() == cube.mu_result.mean(["estimator", "n"]).values.tolist() == mu
    assert cube.estimator.values.tolist() == ["mean", "median", "<lambda>"]
    assert_array_equal(cube.estimate.sel(mu=2, n=0), [13, 10 + statistics.median([1, 2, 6]), 16])
    assert_array_equal(cube.kinds.sel(n=1000, estimator="mean")[:, 0], [1, 1, 0, 1])
    assert_array_equal(cube.kinds.sel(mu=1, estimator="mean")[:, 1:], [[1, 1], [1, 1], [0, 1]])
    assert (cube.gaps == 1).all()
    expected = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(1000,))).random()
    assert (cube.draw.sel(n=1000) == expected).all()
    found = store.query("mu=inf", n=slice(1, None), beta="any", estimator="median")
    assert found.n.values.tolist() == [1000, math.inf]
    assert store.declare(store.declaration("a")).revision == 1


def test_cells_that_are_not_applicable_or_warn_are_stored_as_such(command, caplog):
    def simulate(rng, p, n):
        if p > n:
            raise NotApplicable("p > n")
        if rng.bit_generator.seed_seq.entropy % 3 == 1:
            warnings.warn("no\nconvergence", RuntimeWarning, stacklevel=1)
        return {"x": 1}

    store, study = Store(), {"name": "a", "model": simulate, "p": [5, 20], "n": [10, 30]}
    runs = [store.run(study | {"seeds": 6}, workers=1) for _ in range(2)]
    assert [(d.computed, d.failed, d.not_applicable) for d in runs] == [(18, 0, 6), (0, 0, 6)]
    assert (len(store.runs()), caplog.text.count("6 cells gave warnings")) == (1, 1)
    assert store.open("a").status.mean("seed").values.tolist() == [[1, 1], [3, 1]]
    assert store.warnings()["first_seed"].tolist() == [1, 4] * 3
    assert command("status").err.splitlines() == [
        "a: not applicable: p > n",
        "a: 6 warned, first at p=5, n=10: RuntimeWarning: no convergence",
    ]

"""Seeds are added to each configuration until its mean is precise enough."""

import numpy as np
import pytest
import xarray as xr

from invstore import InputError, Store
from invstore.declaration.precision import Precision
from invstore.storage.commits import Run

SEEDS = {"precision": 0.01, "metric": "error", "most": 5000}
STUDY = {"name": "a", "prior": "gaussian", "beta": [0.25, 1], "n": [10, 10**6], "seeds": SEEDS}


def test_the_precision_is_met_whatever_was_stored_or_interrupted(store, tmp_path, monkeypatch):
    done = store.run(STUDY, workers=1)
    cube = store.open("a").squeeze().load()
    error = cube.error.sel(beta=1)
    counts = error.count("seed").values
    assert (error.std("seed", ddof=1) / counts**0.5 / error.mean("seed") <= 0.01).all()
    # The relative error of one cell is large at n = 10, and small at n = 10⁶.
    assert (counts[0] > 500, counts[1], cube.sizes["seed"]) == (True, 100, counts[0])
    assert np.unique(cube.status.sel(beta=1, n=10**6)).tolist() == [1, 4]
    assert (done.computed, store.progress()[0]["pending"]) == (counts.sum(), 0)
    assert store.query(beta=1).error.count("seed").values.tolist() == counts.tolist()
    assert (store.run("a").path, len(store.runs())) == (done.path, 1)

    other, commit = Store(tmp_path / "other"), Run.commit
    other.run(STUDY | {"name": "b", "n": 10**6, "seeds": 3000}, workers=1)
    with monkeypatch.context() as patch:
        patch.setattr(Run, "commit", lambda *arguments: commit(*arguments) / 0)
        with pytest.raises(ZeroDivisionError):
            other.run(STUDY, workers=1)
    xr.testing.assert_allclose(xr.open_zarr(other.run(STUDY).path).squeeze(), cube, rtol=1e-9)


def test_an_own_model_stops_at_the_most_seeds_and_failures_are_tried_once(store, caplog):
    def simulate(rng, mean):
        assert rng.bit_generator.seed_seq.entropy != 1
        assert mean < 9
        return {"x": rng.normal(mean)}

    seeds = {"precision": 0.1, "metric": "x", "most": 300, "least": 20}
    done = store.run({"name": "a", "model": simulate, "mean": [0, 5, 9], "seeds": seeds}, workers=1)
    assert store.open("a").x.count("seed").values.tolist() == [299, 19, 0]
    assert (done.failed, "1 of 3 configurations have not reached" in caplog.text) == (22, True)


@pytest.mark.parametrize("seed", range(5))
def test_the_seeds_needed_are_those_of_the_worst_entry(seed):
    values = np.random.default_rng(seed).normal([10, 1], 1, (40, 2))
    worst = (values[:, 1].std(ddof=1) / values[:, 1].mean() / 0.01) ** 2
    assert Precision(precision=0.01).needed(values, 40) == pytest.approx(worst)
    assert Precision(precision=0.01).needed(np.ones(40), 40) == pytest.approx(300)


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ({"metric": "error"}, "seeds.precision is required"),
        (SEEDS | {"precision": 2}, "must be less than 1"),
        (SEEDS | {"metric": "eror"}, "Did you mean error"),
        (SEEDS | {"max": 1}, "seeds.max is not a key"),
        (SEEDS | {"least": 6000}, "at most seeds.most"),
        (SEEDS | {"most": 10**9}, "the limit is"),
    ],
)
def test_a_bad_precision_is_refused(store, seeds, message):
    with pytest.raises(InputError, match=message):
        store.run(STUDY | {"seeds": seeds})

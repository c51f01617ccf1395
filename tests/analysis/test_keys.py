"""A user's own model may have any number of keys, under any names."""

import numpy as np
import pytest
import xarray as xr

from invstore import InputError
from invstore.analysis.plots.charts import rates
from invstore.storage.outcomes import Result
from tests.storage.writer import Writer


def reciprocal(rng, prior, beta, n, **others):
    return {"error": 1 / n}


def run(store, study):
    """Stores what a run would, without starting a worker."""
    writer, seeds = Writer(store, study), np.arange(study["seeds"])
    sizes = np.resize(study["n"], len(writer.ids))
    cells = zip(writer.ids, sizes, strict=True)
    writer.run.commit(
        [Result(i, seeds, {"error": np.full(seeds.size, 1 / n)}, 1.0) for i, n in cells]
    )
    return writer


STUDY = {"name": "own", "model": reciprocal, "prior": "p", "beta": 1, "n": [10, 1000], "seeds": 2}


def test_a_baseline_frees_no_key_that_only_starts_as_its_own_does(store):
    run(store, STUDY | {"name": "pilot", "n_boot": 100, "n": 10})
    run(store, STUDY | {"n_boot": 200})
    found = store.query().invstore.compare({"n_boot": 100})
    assert found.n.values.tolist() == [10, 10, 1000]
    np.testing.assert_array_equal(found.error, [1, 1, np.nan])


def test_a_parts_parameters_go_with_it_and_a_key_of_a_like_name_does_not(store):
    priors = ["p", {"kind": "q", "scale": 2}]
    run(store, STUDY | {"prior": priors, "prior_weight": [1, 2], "beta_0": [3, 4]})
    cells = store.open("own").stack(row=["prior", "prior_weight", "beta_0", "beta", "n"])
    cells = cells.reset_index("row")
    np.testing.assert_array_equal(cells.invstore.compare("p").error, np.ones(16))
    assert set(rates(cells, None).keys) == {"prior", "prior_weight", "beta", "beta_0"}
    np.testing.assert_array_equal(store.query().invstore.compare("p").error, np.ones(16))


def test_a_grid_with_the_most_dimensions_is_analysed_and_one_more_is_refused(store, tmp_path):
    study = STUDY | {"n": [10, 100, 1000]} | {f"k{i}": [1] for i in range(59)}
    assert xr.open_zarr(run(store, study).publish()).error.ndim == 63
    cells = store.open("own").invstore
    assert cells.summary().error.values.ravel() == pytest.approx([0.1, 0.01, 0.001])
    assert cells.rates().exponent.item() == pytest.approx(1)
    assert cells.sample_size(0.02).n.compute().item() == pytest.approx(50)
    with pytest.raises(InputError, match=r"63 dimensions.*holds 32"):
        cells.export(tmp_path / "cells.zarr")
    with pytest.raises(InputError, match="63 dimensions, and the limit is 62"):
        store.declare(study | {"more": [1]})

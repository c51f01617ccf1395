"""A stored query, in which priors have different variables, against its experiments' cubes."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from invstore import InputError, Store
from tests.analysis.cubes import STUDY

PRIORS = [{"kind": "galerkin"}, {"kind": "gaussian", "smoothness": 1}]
SIZES = [10**4, 10**6, 10**8]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Two experiments that share one curve, with different seeds."""
    made, study = Store(tmp_path_factory.mktemp("store")), STUDY | {"beta": 1, "prior": PRIORS}
    made.run(study | {"name": "small", "n": SIZES[:2], "seeds": 9}, workers=1)
    made.run(study | {"name": "large", "n": SIZES[2], "seeds": 5, "prior": PRIORS[1]}, workers=1)
    return made


def gaussian_means(store):
    cubes = (store.open(name).sel(prior="gaussian", beta=1) for name in ("small", "large"))
    return np.concatenate([cube.error.values.mean(-1) for cube in cubes])


def test_a_curve_is_fitted_and_drawn_across_experiments(store):
    found, means = store.query().invstore.rates("error").set_xindex("prior"), gaussian_means(store)
    gaussian = found.sel(prior="gaussian").squeeze()
    assert float(gaussian.exponent) == pytest.approx(
        -np.polyfit(np.log(SIZES), np.log(means), 1)[0]
    )
    assert (gaussian["count"], gaussian.predicted) == (23, 0.2)
    ax = store.query().invstore.plot.rates(ax=Figure().add_subplot())
    assert [line.get_label() for line in ax.lines if line.get_marker() != "None"] == ["gaussian"]


def test_a_baseline_without_a_variable_or_a_size_gives_no_ratio(store):
    found = store.query().invstore.compare("galerkin").compute()
    found = found.where(found.prior == "gaussian", drop=True).sortby("n")
    galerkin = store.open("small").sel(prior="galerkin", beta=1).error.values.mean(-1)
    np.testing.assert_allclose(found.error, gaussian_means(store) / [*galerkin, np.nan])
    assert found.radius.isnull().all()


def test_an_empty_query_says_that_it_has_no_cell(store):
    with pytest.raises(InputError, match="no cell"):
        store.query(beta=7).invstore.rates()


def test_a_conjecture_over_the_labels_serves_a_query_and_a_selection(store):
    found, cube = store.query(), store.open("small")
    fitted = found.invstore.rates("error", predicted=found.beta / 5 + (found.prior == "galerkin"))
    judged = dict(zip(fitted.prior.values, fitted.predicted.values, strict=True))
    assert judged == {"galerkin": 1.2, "gaussian": 0.2}
    found.invstore.plot.rates("error", predicted=found.beta / 5, ax=Figure().subplots())
    one = cube.sel(prior="gaussian", beta=1)
    assert one.invstore.rates(predicted=cube.beta / 5).predicted.item() == 0.2
    for cells in found, cube:
        with pytest.raises(InputError, match="predicted must not vary with n"):
            cells.invstore.rates(predicted=1 / cells.n)

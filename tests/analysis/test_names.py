"""A user's keys and variables may be called what results are called."""

import pandas as pd
import pytest
import xarray as xr

from invstore.analysis.plots import charts
from tests.analysis.cubes import own

KEYS = [
    *("exponent", "verdict", "source", "base", "count", "missing", "target", "setting", "state"),
    *("value", "mean", "n_mid", "n_index", "n_step", "n_low", "ess", "level", "variable"),
]


def test_a_variable_keeps_its_name_and_a_result_gives_way(printed):
    cells = own({"est": lambda g: g.seed, "est_se": lambda g: 7, "count": lambda g: 9}, seeds=3)
    means = cells.invstore.summary()
    assert (means.est, means.est_se, means["count"], means.count_) == (1, 7, 9, 3)
    assert means[means.est.attrs["standard_error"]] == pytest.approx(3**-0.5)
    done = printed(cells, "summary", "--metric", "est")
    assert done.out.split()[:3] == ["est", "est_se_", "count_"]
    assert "standard error of est is est_se_," in done.err
    assert "count of seeds is count_," in done.err


def test_a_variables_name_does_not_decide_its_digits(printed):
    cells = own({"n": lambda g: 2.5, "predicted": lambda g: 1e-5, "beta": lambda g: 1 / 3})
    assert printed(cells, "summary").out.split()[-7::2] == ["2.500", "1.00e-05", "0.333", "4"]


def test_keys_keep_their_names_in_rates_and_sample_sizes(printed, page, tmp_path):
    keys = {key: [1] for key in KEYS} | {"source": [2, 3], "n": [10, 10**3, 10**5]}
    cells = own({"theory": lambda g: g.n ** -(g.source / 10)}, **keys)
    cells = cells.squeeze(KEYS[:2] + KEYS[9:])  # A key with one value need be no dimension.
    fitted = cells.invstore.rates(predicted=cells.source / 10).squeeze()
    assert fitted.exponent_.sel(source=3) == pytest.approx(0.3)
    assert (fitted.verdict_ == "agrees").all()
    assert set(KEYS) < set(fitted.coords)
    assert list(charts.slopes(cells, None).keys) == ["source"]
    sizes = cells.invstore.sample_size(0.1).squeeze()
    assert (sizes.n.sel(source=2), sizes.target, sizes.target_) == (pytest.approx(1e5), 1, 0.1)
    assert printed(cells, "rates").out.split("\n")[0].split()[-2] == "verdict_"
    assert "no_theory : 2" in page(cells)
    fitted.invstore.export(tmp_path / "rates.csv")
    assert list(pd.read_csv(tmp_path / "rates.csv").source.unique()) == [2, 3]


def test_a_query_with_a_key_called_setting_has_rates():
    cells = own({"n_index": lambda g: g.n ** -(g.setting / 10)}, setting=[2, 3], n=[10, 100])
    query = cells.stack(configuration=["setting", "n"], create_index=False).transpose(..., "seed")
    found = query.invstore.rates()
    xr.testing.assert_allclose(found.exponent, found.setting / 10)

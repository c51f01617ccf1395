"""Variables with further dimensions after the seed."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from invstore import InputError
from invstore.analysis.plots import choice
from tests.analysis.cubes import no_computing, own

X = xr.DataArray(np.arange(1.0, 1002), {"x": np.arange(1.0, 1002)})


def study():
    """At n = 1 the vector has two elements, and at n = 10 three."""
    j = xr.DataArray([1, 2, 3], dims="j")
    variables = {
        "curve": lambda g: X * (g.seed + 1) / g.n,
        "error": lambda g: 1 / g.n,
        "vector": lambda g: j.where((j < 3) | (g.n > 1)),
    }
    return own(variables, seeds=3, n=[1, 10])


def test_arrays_are_summarised_and_compared_lazily_element_by_element():
    with no_computing():
        cells = study().chunk(seed=2, x=600)
        means, ratios = cells.invstore.summary(), cells.invstore.compare({"n": 10})
    np.testing.assert_allclose(means.curve.sel(n=1), 2 * X)
    np.testing.assert_allclose(means.curve_se.sel(n=1), X / 3**0.5)
    np.testing.assert_allclose(ratios.curve.sel(n=1), 10)
    assert means.vector_count.values.tolist() == [[3, 3, 0], [3, 3, 3]]
    assert (means["count"].dims, ratios.error.dims) == (("n",), ("n",))
    assert cells[["curve", "vector"]].invstore.summary()["count"].values.tolist() == [3, 3]
    with pytest.raises(InputError, match="a baseline is a label on one dimension"):
        cells.invstore.compare({"x": 1})


@pytest.mark.parametrize("read", [pd.read_csv, pd.read_parquet])
def test_a_table_has_each_number_once_and_no_padding(read, tmp_path):
    path = tmp_path / f"table.{read.__name__.removeprefix('read_')}"
    study().chunk(x=600).invstore.export(path)
    table = read(path)
    assert table[["error", "curve", "vector"]].count().tolist() == [6, 6006, 15]
    assert (len(table), set(table.status)) == (6 + 6006 + 15, {"done"})
    assert table.query("n == 10 and seed == 1 and x == 5").curve.item() == 1
    study().invstore.summary().invstore.export(path)
    assert len(read(path)) == 2 + 2002 + 5


def test_zarr_has_arrays_as_they_are(tmp_path):
    study().invstore.export(tmp_path / "cells.zarr")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "cells.zarr"), study())


def test_a_printed_summary_shows_a_few_places_of_a_long_array(printed, page):
    done = printed(study(), "summary")
    numbers, curve, vector = (table.strip().split("\n")[2:] for table in done.out.split("\n\n"))
    assert (len(numbers), len(vector)) == (2, 5)
    assert [row.split()[1] for row in curve] == ["1", "251", "501", "751", "1001"] * 2
    assert done.err == "These are 10 of 2,002 rows. --format csv prints all.\n"
    assert len(json.loads(printed(study(), "summary", "j=0", "--format", "json").out)) == 2006
    words = page(study())
    assert "10 1001 200.200" in words
    assert "mean curve against x" in words


def test_a_rate_is_of_a_number_unless_an_array_is_named():
    assert study().invstore.rates().attrs["metric"] == "error"
    assert study().rename(error="z").invstore.rates().attrs["metric"] == "z"
    query = study().rename_dims(n="configuration").drop_indexes("n")
    for cells in study(), query:
        np.testing.assert_allclose(cells.invstore.rates("curve").exponent.squeeze(), [1] * 1001)


def test_an_array_is_plotted_along_its_own_dimension():
    kind, chart = choice.chart(study(), None, "curve")
    assert (kind, chart.xlabel, chart.keys["n"].tolist()) == ("means", "x", [1, 10])
    np.testing.assert_allclose(chart.points.loc[0, "y"], 2 * X)

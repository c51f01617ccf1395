from collections import namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from invstore.errors import ReturnError
from invstore.execution.returns import Tray, variables

NAN = np.nan
MASKED = np.ma.array([1, 2], mask=[False, True])


def result_of(returned):
    tray = Tray()
    numbers = tray.add(np.arange(1), variables(returned))
    (result,) = tray.results(0, 1.0)
    assert result.numbers == numbers
    return result


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((missing, NAN) for missing in (None, pd.NA, pd.NaT, np.ma.masked, MASKED[1:].mean())),
        *((one, 1) for one in (True, np.True_, Decimal(1), Fraction(1), xr.DataArray(1))),
        (10**30, 1e30),
        (range(2), [0, 1]),
        ([1, None, pd.NA, np.ma.masked], [1, NAN, NAN, NAN]),
        (np.array([1, None]), [1, NAN]),
        (MASKED, [1, NAN]),
        ([MASKED, None, (3, 4)], [[1, NAN], [NAN, NAN], [3, 4]]),
        (pd.Series([True, None], dtype="boolean"), [1, NAN]),
        (pd.array([1, None], dtype="Int64"), [1, NAN]),
        (np.arange(4).reshape(2, 2).T, [[0, 2], [1, 3]]),
    ],
)
def test_any_real_numbers_are_floats_and_whatever_is_missing_is_nan(value, expected):
    found = result_of({"a": value}).values["a"]
    assert_array_equal(found, np.array([expected], float), strict=True)


@pytest.mark.parametrize(
    "returned",
    [
        pd.Series({"a": 1, "b": None}, dtype="Int64"),
        xr.Dataset({"a": 1, "b": NAN}),
        namedtuple("Pair", "a b")(1, None),
    ],
)
def test_other_tables_of_names_are_dicts(returned):
    np.testing.assert_equal(result_of(returned).values, {"a": [1], "b": [NAN]})


@pytest.mark.parametrize(
    ("value", "axes"),
    [
        (np.eye(1, 2), [("a_dim_0", 1, None), ("a_dim_1", 2, None)]),
        (xr.DataArray([1]), [("a_dim_0", 1, None)]),
        (xr.DataArray([[1]], {"x": [0.5]}, ["x", "y"]), [("x", 1, (0.5,)), ("y", 1, None)]),
        (pd.Series({"u": 1}).rename_axis("term"), [("term", 1, ("u",))]),
        (pd.Series({("u", 1): 1}), [("a_dim_0", 1, ("('u', 1)",))]),
        (
            pd.Series([1], pd.to_datetime(["2020-01-02"])),
            [("a_dim_0", 1, ("2020-01-02 00:00:00",))],
        ),
        (
            pd.DataFrame([[1]]).rename_axis(index="x", columns="x"),
            [("x", 1, (0,)), ("a_dim_1", 1, (0,))],
        ),
    ],
)
def test_an_array_brings_its_names_and_labels(value, axes):
    assert result_of({"a": value}).axes == {"a": tuple(axes)}


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (1.5, "must return a dict"),
        ({}, "must return a dict"),
        ({1: 1}, "cannot name a variable 1"),
        (pd.Series([1, 2], ["a", "a"]), "two variables of the same name"),
        ({"a": "1.5"}, "a holds text"),
        ({"a": [1, None, "b"]}, "a holds text"),
        ({"a": pd.Series(["b"])}, "a holds text"),
        ({"a": np.ones(2) * 1j}, "complex numbers.*imaginary part"),
        ({"a": np.timedelta64(1, "s")}, "durations"),
        ({"a": {"b": 1}}, "a dict.*Series"),
        ({"a": {1}}, "a set"),
        ({"a": 10**400}, "beyond 1e308"),
        ({"a": [[1], [1, 2]]}, "unequal lengths"),
        ({"a": [[1], 2]}, "unequal lengths"),
        ({"a": pd.Series([1, 2], [5, 5])}, "a label twice"),
        ({"a": pd.Series([1], [NAN])}, "a missing label"),
        ({"a": xr.DataArray([1], dims="x/y")}, "cannot name a dimension"),
        ({"a": np.ones((1,) * 9)}, "9 dimensions"),
        ({"a": np.broadcast_to(1, 10**6), "b": np.broadcast_to(1, 10**6 + 1)}, "2,000,001 numbers"),
    ],
)
def test_what_cannot_be_stored_is_refused_with_the_reason(returned, message):
    with pytest.raises(ReturnError, match=message):
        variables(returned)


def test_a_tray_keeps_each_cell_as_it_was_when_it_was_returned():
    tray, buffer = Tray(), np.zeros(2)
    for seed in range(3):
        buffer += 1
        tray.add(np.array([seed]), variables({"a": buffer}))
    tray.add(np.array([3]), variables({"b": 7}))
    first, second = tray.results(0, 8.0)
    np.testing.assert_equal(first.values, {"a": [[1, 1], [2, 2], [3, 3]], "b": [NAN] * 3})
    np.testing.assert_equal(second.values, {"a": [NAN], "b": [7]})
    assert (first.seconds, second.seconds, first.kind) == (6, 2, second.kind)

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import invstore

TIME = np.linspace(1990, 2000, 50)
DISTANCE = 7 + (TIME - 1990) ** 2 + 0.1 * np.random.default_rng(0).standard_normal(50)
FIT = ("fit", "data.csv", "--x", "time", "--y", "distance", "--operator", "volterra")


@pytest.fixture(autouse=True)
def table(command):
    frame = pd.DataFrame({"Time": TIME, "Distance": DISTANCE, "sd": 0.1})
    Path("data.csv").write_text("A journey\n" + frame.to_csv(sep=";", decimal=",") + "50;2001;;1\n")


def test_fit_prints_the_band_that_python_gives_and_makes_no_store(command):
    done = command(*FIT, "--format", "csv")
    expected = invstore.fit(TIME, DISTANCE, operator="volterra").predict().to_dataframe()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.out), index_col="x"), expected)
    assert done.status == 0
    assert "Dropped 1 of 51 rows" in done.err
    assert "Distance per unit of Time" in done.err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_the_ending_of_the_output_chooses_its_format(command):
    assert command(*FIT, "--output", "band.csv").out == ""
    assert Path("band.csv").read_text() == command(*FIT, "--format", "csv").out


def test_a_table_for_reading_keeps_the_digits_that_matter(command):
    row = command(*FIT, "--image", "--at", "1995.125").out.splitlines()[2].split()
    assert float(row[0]) == 1995.125
    assert float(row[1]) == pytest.approx(7 + 5.125**2, abs=0.05)


@pytest.mark.parametrize("prior", ["series(terms=6)", '{kind = "series", terms = 6}'])
def test_options_reach_the_fit(command, prior):
    options = ("--prior", prior, "--sigma", "sd", "--domain", "1989,2001", "--level", "0.5")
    records = json.loads(command(*FIT, *options, "--points", "3", "--format", "json").out)
    given = {"prior": {"kind": "series", "terms": 6}, "sigma": 0.1, "domain": (1989, 2001)}
    posterior = invstore.fit(TIME, DISTANCE, operator="volterra", level=0.5, **given)
    expected = posterior.predict([1989, 1995, 2001])["upper"].values
    assert [record["upper"] for record in records] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--y", "distanse"), "data.csv: there is no column 'distanse'. Did you mean Distance?"),
        (("--prior", "series(terms)"), "is not written like"),
        (("--at", "soon"), "'soon'"),
        (("--output", "band.xyz"), "must end in"),
        (("--output", "./data.csv"), "would be overwritten"),
    ],
)
def test_bad_input_exits_with_status_2_and_prints_no_table(command, options, message):
    done = command(*FIT, *options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err

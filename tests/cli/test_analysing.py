import csv
import io
import json
import tomllib
from pathlib import Path

import pytest

from invstore import InputError, Store
from tests.analysis.cubes import STUDY, store


@pytest.fixture
def invstore(command):
    return lambda text: command("--store", str(store().path), *text.split())


def test_rates_uses_only_the_cells_that_meet_the_conditions(invstore):
    done = invstore("rates study prior_smoothness=1 beta=1,2 n>=1e9 --metric error --format json")
    rows = json.loads(done.out)
    assert [(row["beta"], row["count"], row["predicted"]) for row in rows] == [
        (1, 80, 0.2),
        (2, 80, 0.2),
    ]
    assert rows[0]["exponent"] == pytest.approx(0.2, abs=0.01)


def test_a_condition_takes_several_labels(invstore):
    rows = json.loads(invstore("summary labels prior=a_b%,<b> n=100 --format json").out)
    assert [row["prior"] for row in rows] == ["<b>", "a_b%"]


def test_the_table_of_rates_is_followed_by_its_sources(invstore):
    done = invstore("rates study --predicted 9/10")
    assert done.out.split("\n")[0].split()[-2:] == ["verdict", "limit_method"]
    assert (done.out.count("slower"), done.err) == (9, "radius: conjecture\n")


def test_summary_compare_and_sample_size_print_what_the_cells_hold(invstore):
    def row(text):
        (found,) = json.loads(invstore(f"{text} --format json").out)[-1:]
        return found

    means = store().open("study").error.sel(beta=2, n=10**10).values.mean(1)
    assert row("summary study beta=2 n=1e10 --metric error")["error"] == pytest.approx(means[2])
    ratio = row("compare study beta=2 n=1e10 --baseline gaussian(smoothness=1)")["error"]
    assert ratio == pytest.approx(means[2] / means[1])
    assert row(f"sample-size study --metric error --target {means[2]}")["n"] == pytest.approx(1e10)


@pytest.mark.parametrize(
    ("arguments", "name", "start"),
    [
        ("", "study-rates.png", b"\x89PNG"),
        ("--kind slopes --output new/a.SVG", "new/a.SVG", b"<?xml"),
        ("--kind coverage --output a.pdf", "a.pdf", b"%PDF"),
    ],
)
def test_plot_writes_the_format_of_its_suffix(invstore, tmp_path, arguments, name, start):
    assert invstore(f"plot study beta=1 {arguments}") == (0, "", f"Wrote {Path(name)}\n")
    content = (tmp_path / name).read_bytes()
    assert content.startswith(start)
    assert b"/Type3" not in content


def test_export_prints_csv_and_toml(invstore):
    rows = list(csv.DictReader(io.StringIO(invstore("export study beta=1 --summary").out)))
    assert [row["count"] for row in rows] == ["20"] * 15
    assert tomllib.loads(invstore("export study --format toml").out)["beta"] == [0.5, 1, 2]


def test_an_exported_declaration_has_its_long_arrays_in_full(command, tmp_path):
    truth = {"kind": "coefficients", "values": [1 / 2**k for k in range(10)] * 120}
    Store(tmp_path).declare(STUDY | {"truth": truth})
    assert command("export", "study", "--output", "whole.toml").status == 0
    assert tomllib.loads((tmp_path / "whole.toml").read_text())["truth"] == truth
    with pytest.raises(InputError, match="invstore export study --format toml"):
        Store(tmp_path).open("study").invstore.export("part.toml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export study beta=1 --format toml", "TOML is the whole declaration"),
        ("rates study beta=3", "no beta 3. Choose from 0.5, 1, 2"),
        ("rates study n>1e13", "no cell meets"),
        ("rates study prior>1", "is text"),
        ("summary study coverage", "is no condition"),
        ("plot study --output a.gif", "must end in one of .png, .svg, .pdf"),
        ("plot study --kind coverage --predicted 1", "no exponent"),
        ("report studdy", "Did you mean study"),
        ("report study --output catalog.db", "must end in .html"),
        ("export study --format zarr", "needs --output"),
        ("export study --format csv --output catalog.db", "must end in .csv."),
    ],
)
def test_bad_input_has_status_2_and_writes_nothing(invstore, tmp_path, arguments, message):
    done = invstore(arguments)
    assert (done.status, done.out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.err

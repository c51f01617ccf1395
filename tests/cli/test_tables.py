import csv
import html
import io
import json
import math
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from invstore.cli.tables import Format, show
from tests.analysis.programs import program

LABELS = ["<b>", "=1+1", "a_b%", "$x$", "[1] *a* _b_", 'x|y, "z"', r"\input{a} & #~^", "τ₀ ≤ 10⁴"]
RECORDS = [{"prior": label, "error": 1 / 3} for label in LABELS]


@pytest.fixture
def printed(capsys):
    def output(records, form):
        show(records, list(records[0]), form)
        return capsys.readouterr().out

    return output


def test_json_keeps_labels_and_every_digit(printed):
    assert json.loads(printed(RECORDS, Format.JSON)) == RECORDS


def test_csv_keeps_every_digit_and_starts_no_formula(printed):
    rows = list(csv.DictReader(io.StringIO(printed(RECORDS, Format.CSV))))
    assert [row["prior"] for row in rows] == [LABELS[0], "'=1+1", *LABELS[2:]]
    assert {float(row["error"]) for row in rows} == {1 / 3}


def test_markdown_renders_labels_as_they_are(printed):
    page = MarkdownIt().enable("table").render(printed(RECORDS, Format.MARKDOWN))
    assert [html.unescape(cell) for cell in re.findall("<td>([^<]*)</td>", page)] == LABELS


def test_the_latex_table_compiles(printed, tmp_path):
    pdflatex, table = program("pdflatex"), printed(RECORDS, Format.LATEX)
    document = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "table.tex").write_text(document, encoding="utf-8")
    command = [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "table.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout
    assert r"a\_b\% & 0.333 \\" in table
    assert r"\$x\$ & 0.333 \\" in table


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        ("exponent", 0.2, "0.200"),
        ("error", 1.2345e-5, "1.23e-05"),
        ("n", 10**12, "1000000000000"),
        ("beta", 0.0625, "0.0625"),
        ("prior_scale", 1000.0, "1000"),
        ("n_high", math.inf, "inf"),
        ("error", math.nan, ""),
        ("reason", "two\nlines\x1b[0m", "two lines [0m"),
    ],
)
def test_a_value_is_shown_on_one_line_with_the_digits_that_matter(printed, column, value, text):
    assert printed([{column: value}], Format.TABLE).split("\n")[2].strip() == text


def test_a_key_of_any_name_keeps_its_digits(capsys):
    show([{"step": 0.12345, "loss": 0.12345}], ["step", "loss"], Format.TABLE, keys=1)
    assert capsys.readouterr().out.split()[-2:] == ["0.12345", "0.123"]


def test_a_missing_number_is_null_in_json_and_empty_in_csv(printed):
    records = [{"n": 1, "error": math.nan}]
    assert json.loads(printed(records, Format.JSON)) == [{"n": 1, "error": None}]
    assert printed(records, Format.CSV) == "n,error\n1,\n"

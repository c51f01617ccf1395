"""Records as a table in each output format. Users' text stays text in all of them."""

import csv
import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

Rows = list[list[Any]]

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
}


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"


def show(records: Sequence[Mapping[str, Any]], columns: Sequence[str], form: Format) -> None:
    """Prints these columns to stdout. CSV and JSON keep every digit."""
    rows = [[_none_for_nan(record[name]) for name in columns] for record in records]
    if form is Format.JSON:
        print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows], indent=1))
    elif form is Format.CSV:
        guarded = [[_no_formula(value) for value in row] for row in rows]
        csv.writer(sys.stdout, lineterminator="\n").writerows([columns, *guarded])
    else:
        numeric = [not any(isinstance(row[i], str) for row in rows) for i in range(len(columns))]
        texts = [list(columns), *([*map(_text, columns, row)] for row in rows)]
        render = {Format.TABLE: _plain, Format.MARKDOWN: _markdown, Format.LATEX: _latex}[form]
        print("\n".join(render(texts, numeric)))


def _none_for_nan(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _no_formula(value: Any) -> Any:
    """A spreadsheet would evaluate text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value


def _text(column: str, value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}" if column in ("beta", "sigma", "level") else f"{value:z.3f}"
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(value))


def _plain(rows: Rows, numeric: list[bool]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = [f"{'>' if n else '<'}{width}" for n, width in zip(numeric, widths, strict=True)]
    header, *body = ("  ".join(map(format, row, styles)).rstrip() for row in rows)
    return [header, "  ".join("-" * width for width in widths), *body]


def _markdown(rows: Rows, numeric: list[bool]) -> list[str]:
    special = r"([\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_]))"
    header, *body = ([re.sub(special, r"\\\1", text) for text in row] for row in rows)
    rule = ["--:" if right else "---" for right in numeric]
    return [f"| {' | '.join(row)} |" for row in (header, rule, *body)]


def _latex(rows: Rows, numeric: list[bool]) -> list[str]:
    escapes = str.maketrans(_LATEX)
    header, *body = (" & ".join(text.translate(escapes) for text in row) + r" \\" for row in rows)
    alignment = "".join("r" if right else "l" for right in numeric)
    return [rf"\begin{{tabular}}{{{alignment}}}", header, r"\hline", *body, r"\end{tabular}"]

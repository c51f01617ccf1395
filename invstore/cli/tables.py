"""Records as a table in each output format. Users' text stays text in all of them."""

import csv
import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from invstore.text import inert, readable_row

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
# pdfLaTeX stops at a Greek letter or a mathematical sign in text, and labels often have them.
_SYMBOLS = """
    αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi
    ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma
    ΦPhi ΨPsi ΩOmega ≤leq ≥geq ≠neq ≈approx ∞infty √surd ℓell
"""
_LATEX |= {entry[0]: rf"$\{entry[1:]}$" for entry in _SYMBOLS.split()} | {"−": "$-$"}
_LATEX |= {digit: f"$_{i}$" for i, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_LATEX |= {digit: f"$^{i}$" for i, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"

    @property
    def is_for_reading(self) -> bool:
        """The others are for programs, and keep every column and digit."""
        return self not in (Format.CSV, Format.JSON)


def show(
    records: Sequence[Mapping[str, Any]],
    columns: Sequence[str],
    form: Format,
    keys: int = 0,
    own: bool = False,
) -> None:
    """Prints these columns to stdout. CSV and JSON keep every digit, as do the first `keys`."""
    rows = [[record[name] for name in columns] for record in records]
    if form is Format.JSON:
        rows = [[*map(_label, row[:keys]), *map(_finite, row[keys:])] for row in rows]
        tables = [dict(zip(columns, row, strict=True)) for row in rows]
        print(json.dumps(tables, indent=1))
    elif form is Format.CSV:
        guarded = [[inert(value) if value == value else None for value in row] for row in rows]
        csv.writer(sys.stdout, lineterminator="\n").writerows([[*map(inert, columns)], *guarded])
    else:
        numeric = [not any(isinstance(row[i], str) for row in rows) for i in range(len(columns))]
        texts = [list(columns), *(readable_row(columns, row, keys, own) for row in rows)]
        render = {Format.TABLE: _plain, Format.MARKDOWN: _markdown, Format.LATEX: _latex}[form]
        print("\n".join(render(texts, numeric)))


def _label(value: Any) -> Any:
    """JSON has no infinite number, and null would be the label of nothing."""
    return str(value) if value in (math.inf, -math.inf) else _finite(value)


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain(rows: Rows, numeric: list[bool]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = [f"{'>' if n else '<'}{width}" for n, width in zip(numeric, widths, strict=True)]
    header, *body = ("  ".join(map(format, row, styles, strict=True)).rstrip() for row in rows)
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

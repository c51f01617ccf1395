"""How a value is written in a table, whether that is printed, exported or part of a report."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

_SIZES = ("n", "n_low", "n_high")
_EXPONENT = re.compile(r"(exponent(_low|_high)?|limit|(limit_)?log_power|predicted|minimax)_*")
_LIMIT_END = re.compile(r"limit_(low|high)_*")
_DECLARED = re.compile(r"beta|sigma|level|target|(model|operator|design|truth|norm|prior)_.+")


def readable(column: str, value: Any, declared: bool = False) -> str:
    """One line. A declared number is shown whole, and a measured one to about three digits."""
    if not isinstance(value, float):
        return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(value))
    if math.isnan(value):
        return ""
    if declared or _DECLARED.fullmatch(column):
        return f"{value:.12g}"
    if column in _SIZES:
        return f"{value:.0f}" if value < 1000 else f"{value:.2e}"
    if _LIMIT_END.fullmatch(column):
        return f"{value:z.4f}"
    if value == 0 or 0.1 <= abs(value) < 1000 or _EXPONENT.fullmatch(column):
        return f"{value:z.3f}"
    return f"{value:.4f}" if 0.01 <= abs(value) < 0.1 else f"{value:.2e}"


def readable_row(
    columns: Sequence[str], row: Iterable[Any], keys: int = 0, own: bool = False
) -> list[str]:
    """The first `keys` values are declared. The names of a user's `own` variables mean nothing."""
    return [
        readable("" if own else column, value, declared=place < keys)
        for place, (column, value) in enumerate(zip(columns, row, strict=True))
    ]


def inert(value: Any) -> Any:
    """For CSV: a spreadsheet would evaluate text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value

"""Columns of any type as numbers, dates or outcomes. A missing value stays missing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from invstore.engine.arrays import chunks
from invstore.errors import InputError
from invstore.inference.dates import compact_format, looks_dated, read_dates

type Column = pd.Series[Any]

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "–", "—", ".", "?")
_OUTCOMES = dict.fromkeys(("yes", "y", "true", "t"), "1")
_OUTCOMES |= dict.fromkeys(("no", "n", "false", "f"), "0")
_GROUPS = {".": ", '’\xa0\u202f", ",": ". '’\xa0\u202f"}  # What parts thousands, by decimal mark.
_BLOCK = 2**15  # Rows. Text is parsed a block at a time, since each step copies it.
_CLOCK = r"\d+:\d\d:\d\d(\.\d+)?"


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """How the user writes values, where the values alone do not show it."""

    decimal: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *_GROUPS):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")


def positions(column: Column, spelling: Spelling) -> Column:
    """Numbers, dates without a zone, or durations."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return pd.Series(pd.PeriodIndex(column).to_timestamp(), column.index, name=column.name)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None)
    if column.dtype.kind in "mM":
        return column
    start = _text(column.dropna().iloc[:1000])
    if start.size and re.fullmatch(_CLOCK, start.iloc[0]):
        text = _text(column)
        _require(text.str.fullmatch(_CLOCK), text, "a time like the others")
        return pd.to_timedelta(text).reindex(column.index)
    form = spelling.date_format
    if start.empty or not (form or looks_dated(start)):
        column = numbers(column, spelling)
        if not (form := compact_format(column.dropna())):
            return column
    text = _text(column)
    dates = read_dates(text, form)
    _require(dates.notna(), text, f"a date like {spelling.date_format or 'the others'}")
    return dates.reindex(column.index)


def numbers(column: Column, spelling: Spelling) -> Column:
    if column.dtype.kind in "fiub":
        values = column.astype(float)
    else:
        mark = spelling.decimal or _mark(column)
        blocks = (column.iloc[part] for part in chunks(len(column), 1, _BLOCK))
        values = pd.concat([_parsed(_text(b), mark).reindex(b.index) for b in blocks])
    _require(~np.isinf(values), column, "a finite number")
    return values


def outcomes(column: Column, spelling: Spelling) -> Column:
    """1 and 0, also from yes and no or from true and false."""
    text = _text(column)
    values = pd.to_numeric(text.str.lower().replace(_OUTCOMES), errors="coerce")
    _require(values.isin([0, 1]), text, "0 or 1, yes or no, true or false")
    return values.astype(float).reindex(column.index)


def decimal_mark(columns: Iterable[Column], separator: str) -> str | None:
    """The mark that a file's columns show, or else that goes with its separator."""
    texts = [_text(column.iloc[:1000]) for column in columns]
    shown = {marks[0] for text in texts if len(marks := _marks(text)) == 1}
    if len(shown) == 1:
        return shown.pop()
    if shown or separator != ";":
        return None
    numeric = [text for text in texts if _marks(text)]
    if any(_has(text, ",") for text in numeric):
        return ","
    for text in numeric:  # As with 980 and 1.250.
        if text.str.contains(".", regex=False).nunique() == 2:
            raise _ambiguous(text, ".")
    return None


def _text(column: Column) -> Column:
    """The values that are not missing."""
    known = column.dropna()
    text = known.astype(str).str.strip().str.replace("−", "-")
    if known.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    return text[~text.str.lower().isin(_MISSING)]


def _pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d?\d?([{_GROUPS[mark]}]\d\d\d)+)"
    return rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"


def _has(text: Column, mark: str) -> bool:
    return bool(text.str.contains(mark, regex=False).any())


def _marks(text: Column) -> list[str]:
    return [mark for mark in _GROUPS if text.str.fullmatch(_pattern(mark)).all()]


def _mark(column: Column) -> str:
    if not _has(column.astype(str), ","):
        return "."
    text = _text(column)
    if len(_marks(text)) == 2:
        raise _ambiguous(text, ",")
    return max(_GROUPS, key=lambda mark: text.str.fullmatch(_pattern(mark)).sum())


def _ambiguous(text: Column, mark: str) -> InputError:
    example = text[text.str.contains(mark, regex=False)].iloc[0]
    return InputError(
        f"the numbers in {text.name!r} are ambiguous: the {mark!r} in {example} may mark decimals "
        "or thousands. Give the decimal mark."
    )


def _parsed(text: Column, mark: str) -> Column:
    is_binary = text.iloc[:9].str.lower().isin(_OUTCOMES).all()
    hint = ". For yes and no, use the model binary" if is_binary else ""
    _require(text.str.fullmatch(_pattern(mark)), text, f"a number{hint}")
    bare = text.str.replace(f"[{_GROUPS[mark]}]", "", regex=True)
    return bare.str.replace(mark, ".").astype(float)


def _require(good: Any, column: Column, what: str) -> None:
    if not good.all():
        row = int(np.argmin(good.to_numpy(bool)))
        raise InputError(
            f"{column.name!r} has {str(column.iloc[row])[:60]!r} in {column.index.name or 'row'} "
            f"{column.index[row]}, which is not {what}."
        )

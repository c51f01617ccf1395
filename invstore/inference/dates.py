"""Dates from text, if the text has only one reading."""

import itertools
import re
from datetime import datetime
from typing import Any

import pandas as pd

from invstore.errors import InputError

# Of the text with a space for each run of punctuation between the parts of a date.
_DAYS = (
    *("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%y %m %d", "%Y %m", "%m %Y"),
    *("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %b", "%d%b%Y"),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def looks_dated(text: pd.Series[Any]) -> bool:
    """Whether the column starts with a date that is no number."""
    if text.empty or re.fullmatch(r"[-+]?\d*[.,]?\d*([eE][-+]?\d+)?", text.iloc[0]):
        return False
    return bool(re.match(r"\d{4}-\d\d", text.iloc[0]) or _formats(_spaced(text.iloc[:1]).iloc[0]))


def compact_format(values: pd.Series[Any]) -> str | None:
    """The format of numbers that are dates, such as 19580329."""
    for digits, form in _COMPACT.items():
        if values.size and values.between(18 * 10 ** (digits - 2), 21 * 10 ** (digits - 2)).all():
            dates = _parsed(values.iloc[:1000].astype(int).astype(str), form)
            # One mistyped date must be reported, and not turn all the others into numbers.
            return form if (values % 1 == 0).all() and dates.notna().mean() > 0.9 else None
    return None


def read_dates(text: pd.Series[Any], form: str | None) -> pd.Series[Any]:
    """NaT where the best reading fails. Times with a zone become UTC."""
    if form is not None:
        return _parsed(text, form)
    if re.match(r"\d{4}-\d\d", text.iloc[0]):
        return _parsed(text, "ISO8601")
    spaced = _spaced(text)
    readings = {form: _parsed(spaced, form) for form in _formats(spaced.iloc[0])}
    best = max(readings, key=lambda form: readings[form].count())
    for form, other in readings.items():
        if other.notna().all() and (differs := other != readings[best]).any():
            row = differs.to_numpy().argmax()
            example, one, two = text.iloc[row], readings[best].iloc[row], other.iloc[row]
            raise InputError(
                f"the dates in {text.name!r} are ambiguous: {example} may be {one:%d %B %Y} or "
                f"{two:%d %B %Y}. Give the date format, such as {_spelled(best, example)} or "
                f"{_spelled(form, example)}."
            )
    return readings[best]


def _spaced(text: pd.Series[Any]) -> pd.Series[Any]:
    """Month names are cut to three letters, and the names of weekdays go."""
    text = text.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[,. ]+", "", regex=True)
    text = text.str.replace(r"(?i)\b([a-z]{3})[a-z]+", r"\1", regex=True)
    text = text.str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
    text = text.str.replace(r"[-/.,\s]+", " ", regex=True)
    return text.str.replace(r"(:\d\d:\d\d) (\d)", r"\1.\2", regex=True)


def _formats(example: str) -> list[str]:
    def reads(form: str) -> bool:
        try:
            return datetime.strptime(example, form).year > 1000
        except ValueError:
            return False

    return list(filter(reads, map("".join, itertools.product(_DAYS, _CLOCKS))))


def _spelled(form: str, example: str) -> str:
    """The format with the example's own punctuation."""
    marks = iter(re.findall(r"[-/.,\s]+", example))
    return re.sub(" ", lambda _: next(marks, " "), form)


def _parsed(text: pd.Series[Any], form: str) -> pd.Series[Any]:
    try:
        dates = pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"{form!r} is no date format: {error}.") from None
    if "%y" in form:  # Measurements lie in the past, but 58 would be read as 2058.
        ahead = dates.dt.year > datetime.now().year + 1
        dates = dates.mask(ahead, dates - pd.DateOffset(years=100))
    return dates

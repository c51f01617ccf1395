"""The named columns of a table as people save it, still as text."""

import csv
import io
import os
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from invstore.errors import InputError, suggestion

_SPACES, _NONE = r"\s+", "\x1f"
_SEPARATORS = ("\t", ";", ",", "|", _SPACES)
_PREAMBLE = 1000  # The header is among this many first lines.
_SPARE = 2  # Fields past the header's that are read, to see that they are empty.


class Table(NamedTuple):
    columns: list[pd.Series[Any]]  # Indexed by line number.
    separator: str


class _Header(NamedTuple):
    line: int  # From 0.
    separator: str
    fields: list[str]


def matches(name: Hashable, fields: Iterable[Hashable]) -> list[int]:
    """The places of a name, or else of that name in another case or spacing."""
    fields = list(fields)
    exact = [place for place, field in enumerate(fields) if field == name]
    return exact or [i for i, field in enumerate(fields) if _folded(field) == _folded(name)]


def place(name: Hashable, fields: Iterable[Hashable]) -> int:
    fields = list(fields)
    places = matches(name, fields)
    if not places:
        raise InputError(f"there is no column {name!r}. {suggestion(name, map(str, fields))}")
    if len(places) > 1:
        raise InputError(f"{len(places)} columns are called {name!r}. Rename all but one.")
    return places[0]


def read_table(path: str | os.PathLike[str], names: Sequence[str], encoding: str) -> Table:
    """The names locate the header and the separator. Comments and empty rows are left out."""
    try:
        content = Path(path).expanduser().read_bytes()  # Once, since it may be a pipe.
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}.") from None
    options: dict[str, Any] = {"sep": _NONE, "quoting": csv.QUOTE_NONE, "usecols": [0]}
    first = _read(content, encoding, names=[0], nrows=_PREAMBLE, **options)
    lines = [line for rows in first for line in rows[0]]
    header = _header(lines, names)
    if "\ufffd" in "".join(lines) and not all(matches(name, header.fields) for name in names):
        raise InputError(f"the file is not {encoding} text. Save it as CSV, or give its encoding.")
    places = [place(name, header.fields) for name in names]
    # A quotation mark in a comment must not open a field. Spreadsheets' errors are no comments.
    blocks = _read(
        re.sub(rb"(?m)^[ \t]*#(?!N/A|[A-Z/0]+[!?])[^\r\n]*", b"", content),
        encoding,
        sep=header.separator,
        skiprows=header.line + 1,
        names=range(len(header.fields) + _SPARE),
        skipinitialspace=True,
    )
    kept = pd.concat([_kept(rows, header, places) for rows in blocks]).rename_axis("line")
    return Table([kept[i].rename(header.fields[i]) for i in places], header.separator)


def _kept(rows: pd.DataFrame, header: _Header, places: list[int]) -> pd.DataFrame:
    rows.index += header.line + 2
    filled, width = rows != "", len(header.fields)
    misfit = filled.iloc[:, width:].any(axis=1)
    if header.separator == _SPACES:  # Spaces leave no trace of an empty field.
        misfit |= filled[places].all(axis=1) & ~filled[width - 1]
    if misfit.any():
        raise InputError(
            f"line {misfit.idxmax()} does not have the {width} fields of the header on line "
            f"{header.line + 1}. Put values that hold the separator in quotation marks."
        )
    return rows.loc[filled.any(axis=1), sorted(set(places))]


def _folded(name: Hashable) -> str:
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


def _read(content: bytes, encoding: str, **options: Any) -> Iterator[pd.DataFrame]:
    """Blocks of rows, so that the columns that nobody asked for are never held whole."""
    try:
        with pd.read_csv(
            io.BytesIO(content),
            encoding=encoding,
            encoding_errors="replace",  # Text in a title or in another column does no harm.
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            chunksize=2**15,
            **options,
        ) as blocks:
            for rows in blocks:
                if rows.size and not pd.api.types.is_integer_dtype(rows.index):
                    raise ValueError("Its first row has more fields than its header.")
                yield rows
    except (LookupError, ValueError) as error:
        raise InputError(f"the file cannot be read as a table. {str(error).strip()}") from None


def _fields(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line, separator = " ".join(line.split()), " "
    fields = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]


def _readings(lines: list[str]) -> Iterator[_Header]:
    """Each line as a header under each separator. NumPy writes its header as a comment."""
    for separator in (*_SEPARATORS, _NONE):
        for number, line in enumerate(lines):
            fields = _fields(re.sub(r"^ *#+ *(?=[\w\"])", "", line), separator)
            if len(fields) > (separator != _NONE):
                yield _Header(number, separator, fields)


def _header(lines: list[str], names: Sequence[str]) -> _Header:
    """The reading with most of the names, and then with a row of data under it."""
    data = [number for number, line in enumerate(lines) if re.match(r"\s*[^#\s]", line)]

    def merit(header: _Header) -> tuple[int, bool]:
        places = [found[0] for name in names if (found := matches(name, header.fields))]
        below = next((lines[number] for number in data if number > header.line), "")
        fields = _fields(below, header.separator)
        values = [fields[i] for i in places if i < len(fields)] if places else fields
        fits = len(fields) >= len(header.fields) and any(re.search(r"\d", v) for v in values)
        return len(places), fits

    best = max(_readings(lines), key=merit, default=None)
    if best is None:
        raise InputError("the file is empty.")
    return best

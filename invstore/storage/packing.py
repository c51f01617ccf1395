"""The arrays of a segment's cells, packed into one column of numbers without padding.

They lie variable after variable and then cell after cell, so some seeds of one variable are one
range of bytes. The segment's row in the catalog says which *form* each cell has:

    {"numbers": 7, "checksum": …, "labels": …, "variables": {
        "curve": {"start": 0, "forms": [[["x", 3, key]], null, …], "runs": [[0, 2], [1, 5], …]}}}

A form lists the name, the length and the key of the labels of each axis. It is empty for a single
number, which is in the segment's table, and null for a missing one. A run is a form's index and a
count of rows. The labels are in a file, by their keys, which are hashes of their content.
"""

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from invstore.seeds import Ints, ranges
from invstore.storage.axes import Axes, Axis, Labels, Stack
from invstore.storage.files import Files, checksum
from invstore.storage.shards import Floats, Table, write_table

type Packing = dict[str, Any]

_NUMBERS = "arrays"
_LABELS = "labels.json"


def write(
    files: Files, path: str, table: Mapping[str, Floats], arrays: Mapping[str, Sequence[Stack]]
) -> Packing | None:
    """Stores the arrays beside this table. A segment of plain numbers needs nothing."""
    labels: dict[Labels, str] = {}
    variables, filled, numbers = {}, list[Floats](), 0
    for name, column in table.items():
        if name in arrays or np.isnan(column).all():
            stacks = arrays.get(name, [Stack((), column)])
            forms, runs = _runs(stacks, column)
            stored = [form and [_stored(axis, labels) for axis in form] for form in forms]
            variables[name] = {"start": numbers, "forms": stored, "runs": runs}
            filled += [stack.values.reshape(1, stack.size) for stack in stacks if stack.axes]
            numbers += sum(stack.size for stack in stacks if stack.axes)
    packing: Packing = {"numbers": numbers, "variables": variables}
    if numbers:
        packing["checksum"] = write_table(files, f"{path}/{_NUMBERS}", filled, ("number", "one"))
    if labels:
        content = json.dumps({key: own for own, key in labels.items()}).encode()
        files.write(f"{path}/{_LABELS}", content)
        packing["labels"] = checksum(content)
    return packing if variables else None


def _runs(stacks: Iterable[Stack], column: Floats) -> tuple[list[Axes | None], list[list[int]]]:
    forms: dict[Axes | None, int] = {}
    runs, row = [], 0
    for axes, alike in itertools.groupby(stacks, itemgetter(0)):
        count = sum(len(stack.values) for stack in alike)
        if axes:
            runs.append([forms.setdefault(axes, len(forms)), count])
        else:
            for is_missing, some in itertools.groupby(np.isnan(column[row : row + count]).tolist()):
                runs.append(
                    [forms.setdefault(None if is_missing else (), len(forms)), len([*some])]
                )
        row += count
    return list(forms), runs


def _stored(axis: Axis, keys: dict[Labels, str]) -> list[Any]:
    if axis.labels and axis.labels not in keys:
        keys[axis.labels] = checksum(json.dumps(axis.labels).encode())
    return [axis.name, axis.length, keys[axis.labels] if axis.labels else None]


class Runs:
    """Where each run of one variable begins, among the rows and among the numbers."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.forms = entry["forms"]
        self.form, counts = np.array(entry["runs"], np.int64).T
        widths = [math.prod(axis[1] for axis in form) if form else 0 for form in self.forms]
        self.width = np.array(widths, np.int64)[self.form]
        self.row = np.r_[0, counts.cumsum()]
        self.number = entry["start"] + np.r_[0, (counts * self.width).cumsum()]

    def cut(self, starts: Ints, stops: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """These stretches of rows in pieces: each one's stretch, run, first number and rows."""
        first = self.row.searchsorted(starts, "right") - 1
        counts = self.row.searchsorted(stops) - first
        stretch, run = np.repeat(np.arange(starts.size), counts), ranges(first, counts)
        low = np.maximum(starts[stretch], self.row[run])
        high = np.minimum(stops[stretch], self.row[run + 1])
        return stretch, run, self.number[run] + (low - self.row[run]) * self.width[run], high - low


class Packed:
    """Reads the arrays of one segment. Those that share `labels` read each set of them once."""

    def __init__(
        self, files: Files, path: str, packing: Packing | None, labels: dict[str, Labels]
    ) -> None:
        self._files, self._path, self._packing, self._labels = files, path, packing or {}, labels
        self._runs = {k: Runs(entry) for k, entry in self._packing.get("variables", {}).items()}

    @property
    def variables(self) -> list[str]:
        """Those that are not simply a number in each cell."""
        return list(self._runs)

    def forms(self, name: str, starts: Ints, stops: Ints) -> set[Axes]:
        """The axes that the variable has in these stretches of rows, where it is not missing."""
        if not (runs := self._runs.get(name)):
            return {()}
        held = (runs.forms[i] for i in np.unique(runs.form[runs.cut(starts, stops)[1]]))
        return {self._axes(form) for form in held if form is not None}

    def stacks(self, name: str, starts: Ints, stops: Ints) -> list[list[Stack]]:
        """The variable in each stretch of rows. Cells that have no array come without numbers."""
        if not (runs := self._runs.get(name)):
            return [[Stack((), np.empty((count, 0)))] for count in (stops - starts).tolist()]
        stretch, run, first, rows = runs.cut(starts, stops)
        sizes, places = rows * runs.width[run], np.zeros_like(first)
        numbers, some = np.empty(0), sizes > 0
        if some.any():
            (numbers,), places[some] = self._table.read([0], first[some], (first + sizes)[some])
        forms = {i: self._axes(runs.forms[i] or []) for i in np.unique(runs.form[run]).tolist()}
        found: list[list[Stack]] = [[] for _ in starts]
        pieces = np.transpose([stretch, runs.form[run], places, sizes, rows]).tolist()
        for own, form, place, size, count in pieces:
            shape = [axis.length for axis in forms[form]] or [0]
            values = numbers[place : place + size].reshape(count, *shape)
            found[own].append(Stack(forms[form], values))
        return found

    @cached_property
    def _table(self) -> Table:
        return Table(self._files, f"{self._path}/{_NUMBERS}", self._packing["checksum"])

    def _axes(self, form: list[Any]) -> Axes:
        if any(key and key not in self._labels for _, _, key in form):
            content = self._files.checked(f"{self._path}/{_LABELS}", self._packing["labels"])
            for key, labels in json.loads(content).items():
                self._labels.setdefault(key, tuple(labels))
        return tuple(Axis(name, length, key and self._labels[key]) for name, length, key in form)

"""What a user's function returns, as the named arrays of results."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invstore.errors import ReturnError
from invstore.execution.arrays import NUMBERS, checked_name, is_a, stack
from invstore.seeds import Ints
from invstore.storage.axes import Axes, Stack
from invstore.storage.outcomes import Result

MOST_NUMBERS = 2_000_000  # Of one cell.

# For each variable, a number for each seed, or a stack with an array for each.
type Values = Mapping[str, NDArray[Any] | Stack]
type Batch = tuple[Ints, Values]


class Tray:
    """Gathers the values of one configuration, batch after batch of increasing seeds."""

    def __init__(self) -> None:
        self._batches: list[Batch] = []

    def add(self, seeds: Ints, values: Values) -> int:
        """Returns how many numbers that is."""
        self._batches.append((seeds, values))
        return sum([value.size for value in values.values()])

    def results(self, configuration: int, seconds: float) -> list[Result]:
        """One for each stretch of cells whose arrays have the same axes.

        They share the seconds. A variable that a cell lacks is NaN.
        """
        names = dict.fromkeys(name for _, values in self._batches for name in values)
        cells, results = sum(seeds.size for seeds, _ in self._batches), []
        for axes, group in itertools.groupby(self._batches, _axes):
            batches = list(group)
            seeds = np.concatenate([seeds for seeds, _ in batches])
            values = {name: _joined(name, batches, name in axes) for name in names}
            results.append(Result(configuration, seeds, values, seconds * seeds.size / cells, axes))
        return results


def _axes(batch: Batch) -> dict[str, Axes]:
    return {name: value.axes for name, value in batch[1].items() if type(value) is Stack}


def _joined(name: str, batches: list[Any], is_array: bool) -> NDArray[Any]:
    if is_array:
        return np.concatenate([values[name].values for _, values in batches])
    return np.concatenate([v[name] if name in v else np.full(s.size, np.nan) for s, v in batches])


def variables(returned: Any) -> Values:
    """Those of one cell."""
    values: dict[str, NDArray[Any] | Stack] = {}
    numbers = 0
    for given, value in _entries(returned).items():
        name = checked_name(given)
        if type(value) in NUMBERS and (type(value) is not int or abs(value) < 1e308):
            values[name] = np.array((value,), float)
        else:
            own = stack(name, value)
            values[name] = own if own.axes else own.values
            numbers += own.size
    if numbers > MOST_NUMBERS:
        raise ReturnError(
            f"the model returns {numbers:,} numbers from one cell, and the limit is "
            f"{MOST_NUMBERS:,}. Return a summary of them, or a coarser grid"
        )
    return values


def _entries(returned: Any) -> Mapping[Any, Any]:
    entries = returned
    if type(returned) is not dict:
        if is_a(returned, "pandas", "Series", "DataFrame"):
            entries = dict(returned.items())
            if len(entries) < len(returned.keys()):
                raise ReturnError("the model returns two variables of the same name")
        elif isinstance(returned, tuple) and hasattr(returned, "_asdict"):
            entries = {k: v for k, v in returned._asdict().items() if not k.startswith("_")}
    if not (isinstance(entries, dict | Mapping) and entries):
        raise ReturnError(f"the model must return a dict of numbers, not {returned!r:.60}")
    return entries

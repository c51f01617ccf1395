"""What a user's function returns, as the named arrays of results."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invstore.errors import ReturnError
from invstore.seeds import Ints
from invstore.storage.outcomes import Result

type Values = Mapping[str, NDArray[Any]]  # For each variable, a value for each seed.


class Tray:
    """Gathers the values of one configuration, batch after batch of increasing seeds."""

    def __init__(self) -> None:
        self._batches: list[tuple[Ints, Values]] = []

    def add(self, seeds: Ints, values: Values) -> int:
        """Returns how many numbers that is."""
        self._batches.append((seeds, values))
        return seeds.size * len(values)

    def results(self, configuration: int, seconds: float) -> list[Result]:
        """They share the seconds. A variable that a cell lacks is NaN."""
        if not self._batches:
            return []
        names = dict.fromkeys(name for _, values in self._batches for name in values)
        joined = {
            name: np.concatenate(
                [v[name] if name in v else np.full(s.size, np.nan) for s, v in self._batches]
            )
            for name in names
        }
        seeds = np.concatenate([seeds for seeds, _ in self._batches])
        return [Result(configuration, seeds, joined, seconds)]


def variables(returned: Any) -> Values:
    """Those of one cell."""
    if not (isinstance(returned, Mapping) and returned):
        raise ReturnError(f"the model must return a dict of numbers, not {returned!r:.60}")
    values = {}
    for name, value in returned.items():
        array = np.asarray(value)
        if array.ndim or array.dtype.kind not in "biuf":
            raise ReturnError(f"the model's {name} must be one real number, not {value!r:.60}")
        values[_name(name)] = array.astype(float).reshape(1)
    return values


@cache
def _name(name: Any) -> str:
    """It also names a folder of the published cube."""
    is_text = isinstance(name, str) and name.isprintable() and len(name) <= 60
    if not (is_text and name[:1].isalnum() and not {*name} & {*"/\\"} and name != "zarr.json"):
        raise ReturnError(
            f"the model cannot name a variable {name!r:.70}. Use up to 60 characters without "
            "slashes, starting with a letter or a digit"
        )
    return str(name)

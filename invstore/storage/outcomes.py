"""What goes to a worker and what comes back. A worker imports nothing else of storage."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from invstore.seeds import Ints
from invstore.storage.axes import Axes, Stack, plain_axes


class Configuration(NamedTuple):
    id: int
    setting: Mapping[str, Any]
    n: int
    noise_key: str


class Result(NamedTuple):
    configuration: int
    seeds: Ints
    values: Mapping[str, NDArray[Any]]  # For each variable, a number or an array for each seed.
    seconds: float = 0.0
    axes: Mapping[str, Axes] = {}  # Of the arrays.

    @property
    def kind(self) -> Hashable:
        """Results of one kind can share a segment."""
        return frozenset(self.values)

    @property
    def numbers(self) -> int:
        return sum(value.size for value in self.values.values())

    def stack(self, name: str) -> Stack:
        values = self.values[name]
        return Stack(self.axes.get(name) or plain_axes(name, values.shape[1:]), values)


class Failure(NamedTuple):
    configuration: int
    seeds: Ints
    reason: str
    traceback: str
    is_unmet: bool = False  # The model itself has said that these cells have no meaning.


class Warned(NamedTuple):
    """What each of these cells warned of. They have a result too."""

    configuration: int
    seeds: Ints
    text: str  # A line for each warning.


Outcome = Result | Failure | Warned

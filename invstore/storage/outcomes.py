"""What goes to a worker and what comes back. A worker imports nothing else of storage."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from invstore.seeds import Ints


class Configuration(NamedTuple):
    id: int
    setting: Mapping[str, Any]
    n: int
    noise_key: str


class Result(NamedTuple):
    configuration: int
    seeds: Ints
    values: Mapping[str, NDArray[Any]]  # For each variable, a value for each seed.
    seconds: float = 0.0

    @property
    def kind(self) -> Hashable:
        """Results of one kind can share a segment."""
        return frozenset(self.values)

    @property
    def numbers(self) -> int:
        return self.seeds.size * len(self.values)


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

"""An expanded experiment as plain data: all that storage and execution know of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from invstore.seeds import Seeds


class SettingRecord(NamedTuple):
    """A configuration less its sample size."""

    identity: str
    family: str  # The identity less the numerics versions.
    plain: dict[str, Any]  # What the engine needs to compute it.
    packed: dict[str, Any]  # The same, with each long array by its hash.
    parameters: dict[str, float | str]  # By their flat names.
    noise_key: str
    unmet: str | None = None
    variables: tuple[str, ...] = ()  # Those known before it is computed.
    predictions: Mapping[str, float | str | None] = {}  # By the names of their coordinates.


class Coordinate(NamedTuple):
    dimensions: tuple[str, ...]
    values: list[Any]  # Flat, in row-major order. None where a part lacks the parameter.


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The labels of an experiment's cube."""

    dimensions: tuple[str, ...]  # Without the seed. Each has a coordinate of its name.
    coordinates: dict[str, Coordinate]
    seeds: Seeds
    variables: dict[str, str]  # With their long names.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shape_of(self.dimensions)

    def shape_of(self, dimensions: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(len(self.coordinates[name].values) for name in dimensions)


class Grid(NamedTuple):
    layout: Layout
    settings: list[SettingRecord]  # In row-major order over the dimensions before n.
    attachments: dict[str, bytes]  # The arrays and the code that they mention, by their hashes.

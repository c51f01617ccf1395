"""An expanded experiment as plain data: all that storage and execution know of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from invstore.declaration.values import plain, require_known, shown
from invstore.errors import InputError, suggestion
from invstore.seeds import Seeds

# In the order of the dataset's dimensions.
AXES = (
    *("model", "operator", "design", "truth", "norm"),
    *("sigma", "level", "outside", "prior", "beta", "n"),
)

# In the arguments of a user's model, the keys of the tables that stand for a function and an array.
FUNCTION, WHOLE = "function", "values"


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
    unmet_sizes: Mapping[int, str] = {}  # The sizes of its grid that it cannot have, and why.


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

    def labels(self, position: int) -> dict[str, Any]:
        """The labels of a point of the grid, given by its place in row-major order."""
        index = zip(self.dimensions, np.unravel_index(position, self.shape), strict=True)
        return {name: self.coordinates[name].values[i] for name, i in index}

    def position(self, labels: Mapping[str, Any]) -> int:
        """The inverse of `labels`. A key that has only one value may be left out."""
        if fixed := [key for key in labels if key in AXES and key not in self.dimensions]:
            raise InputError(
                f"{fixed[0]} is not a dimension of this experiment, since it has only one "
                f"{fixed[0]}. Leave it out, or declare a list of them."
            )
        require_known(labels, self.dimensions, "", "a dimension of this experiment")
        index = []
        for name in self.dimensions:
            values = self.coordinates[name].values
            wanted = plain(labels.get(name, values[0]), name)
            wanted = str(wanted) if str(wanted) in values else wanted  # A number among words.
            if wanted not in values or (name not in labels and len(values) > 1):
                problem = f"cannot be {shown(wanted)}" if name in labels else "is required"
                near = wanted if isinstance(wanted, str) and name in labels else ""
                choices = (str(plain(value)) for value in values[:30])
                raise InputError(f"{name} {problem}. {suggestion(near, choices)}")
            index.append(values.index(wanted))
        return int(np.ravel_multi_index(index, self.shape))


class Grid(NamedTuple):
    layout: Layout
    settings: list[SettingRecord]  # In row-major order over the dimensions before n.
    sizes: list[int]  # Of each setting; [0] if n is absent, or an argument like any other.
    attachments: dict[str, bytes]  # The arrays and the code that they mention, by their hashes.

"""The shape and the labels of an array that a cell has returned."""

from functools import lru_cache
from typing import Any, NamedTuple

from numpy.typing import NDArray

type Labels = tuple[Any, ...]  # Distinct, and either all numbers or all text.


class Axis(NamedTuple):
    name: str
    length: int
    labels: Labels | None = None


type Axes = tuple[Axis, ...]  # A single number has none.


class Stack(NamedTuple):
    """One variable of some cells in which it has the same axes. The cells come first."""

    axes: Axes
    values: NDArray[Any]

    @property
    def size(self) -> int:
        return self.values.size


@lru_cache(1024)
def plain_axes(variable: str, shape: tuple[int, ...]) -> Axes:
    """Those of an array that brings neither names nor labels."""
    return tuple(Axis(f"{variable}_dim_{i}", length) for i, length in enumerate(shape))

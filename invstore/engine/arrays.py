"""Names for the arrays that the engine passes around."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Complexes = NDArray[np.complexfloating[Any, Any]]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool]

# Positions k = 1, 2, … in a basis. Whole numbers, held as floats where a formula takes them.
type Ranks = NDArray[Any]
type RankFunction = Callable[[Ranks], Floats]


def totals(groups: Ints, values: Floats) -> Floats:
    """The sum of the values in each of the groups 0, 1, …"""
    return np.asarray(np.bincount(groups, values), float)


def first(count: int) -> Ints:
    """The ranks 1…count."""
    return np.arange(1, count + 1)


def chunks(rows: int, width: int, entries: int = 2**22) -> list[slice]:
    """Runs of rows of this width that hold about so many entries."""
    step = max(1, entries // max(1, width))
    return [slice(start, min(rows, start + step)) for start in range(0, max(1, rows), step)]


def from_the_tail(values: Floats) -> Floats:
    """The sums of all rows, of all but the first, and so on down to none."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values[::-1], axis=0, out=sums[-2::-1])
    return sums


def turned(turns: Floats) -> Complexes:
    """exp(2πi·turns), from the tangent of half the angle, which is many times faster."""
    t = np.tan(np.pi * (turns - np.round(turns)))
    found, scale = np.empty(t.shape, complex), 2 / (1 + t * t)
    found.real, found.imag = scale - 1, scale * t
    return found


def spread_out(start: int, count: int, dimension: int) -> Floats:
    """Points of the unit cube, as rows, of which any run is evenly spread."""
    steps = np.sqrt([1.25, 2, 3][:dimension]) - 0.5
    return np.asarray((0.5 + np.arange(start, start + count)[:, None] * steps) % 1)

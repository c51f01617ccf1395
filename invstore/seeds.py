"""The seed axis, and ranges of seeds."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Span = tuple[int, int]  # From the first number up to, but without, the second.


class Seeds:
    """Increasing seeds, given as a count or a list. A count is never expanded."""

    def __init__(self, declared: int | Sequence[int]) -> None:
        self.declared = declared
        self._listed = None if isinstance(declared, int) else np.array(declared, np.int64)
        self.size = declared if isinstance(declared, int) else len(declared)

    def __getitem__(self, places: slice) -> Ints:
        if self._listed is None:
            return np.arange(*places.indices(self.size))
        return self._listed[places]

    @property
    def labels(self) -> range | Ints:
        return range(self.size) if self._listed is None else self._listed

    def place(self, seed: ArrayLike) -> Ints:
        """How many of the seeds are smaller."""
        if self._listed is None:
            return np.minimum(seed, self.size)
        return np.asarray(np.searchsorted(self._listed, np.asarray(seed)))


def spans(seeds: Ints) -> list[Span]:
    """Increasing seeds as runs of consecutive ones."""
    if seeds[-1] - seeds[0] == seeds.size - 1:
        return [(int(seeds[0]), int(seeds[-1]) + 1)]
    last = np.flatnonzero(np.diff(seeds) > 1)
    starts, stops = seeds[np.r_[0, last + 1]], seeds[np.r_[last, -1]] + 1
    return list(zip(starts.tolist(), stops.tolist(), strict=True))


def gaps(whole: Span, taken: Iterable[Span]) -> list[Span]:
    """What is left of a span without the others, which are in increasing order."""
    start, stop = whole
    left = []
    for first, last in taken:
        if first >= stop:
            break
        if start < first < last:
            left.append((start, first))
        if first < last:
            start = max(start, last)
    return [*left, (start, stop)] if start < stop else left


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges with these starts and lengths, one after another."""
    shifts: Ints = np.repeat(starts - lengths.cumsum() + lengths, lengths)
    return np.arange(shifts.size) + shifts


def even_step(length: int, most: int) -> int:
    """The size of the fewest equal pieces of at most that size. The last is nearly full."""
    return math.ceil(length / math.ceil(length / max(1, most))) if length else 1

"""What the norms on a mesh have in common."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.drawn import Distances, Ruler
from invstore.engine.functions import RandomFunction, View
from invstore.errors import LimitError

MAX_POINTS = 2**21
_MOST_VALUES = 2**30  # Over all draws.
_BATCH = 2**20


class MeshRuler(Ruler):
    """Draws are made in batches, and only their distances are kept."""

    error: float  # The distance from the posterior mean to the truth.

    def __init__(self, function: RandomFunction, x: Floats, rng: np.random.Generator) -> None:
        self._function, self._found = function, list[Floats]()
        self.most = min(function.most, _MOST_VALUES // len(x))
        size = int(np.clip(_BATCH // len(x), 4, 1024))
        self._batches: Iterator[Floats] = function.stream(View(x), size, rng)

    @abstractmethod
    def reduce(self, values: Floats) -> Floats:
        """What is kept of a batch, with a column for each draw. It may overwrite the values."""

    def finish(self, kept: Floats) -> Floats:
        """From all that is kept, the rows of distances to the truth and to the mean."""
        return kept

    def measure(self, count: int) -> Distances:
        while sum(batch.shape[1] for batch in self._found) < count:
            self._found.append(self.reduce(next(self._batches)))
        to_truth, to_mean = self.finish(np.hstack(self._found)) ** 2
        return Distances(self.error**2, to_truth, to_mean, self._function.stride)


def affordable(side: int, dimension: int) -> int:
    if side**dimension > MAX_POINTS:
        raise LimitError(
            f"this norm needs a mesh of {side**dimension:.1e} points here, and the limit is "
            f"{MAX_POINTS:,}; use a smoother prior, a smaller n or the norm l2"
        )
    return side

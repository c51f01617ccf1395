"""What the norms on a mesh have in common."""

import math
from abc import abstractmethod
from collections.abc import Callable
from itertools import islice

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.drawn import Distances, Ruler
from invstore.engine.functions import RandomFunction, Stratum
from invstore.errors import LimitError

MAX_POINTS = 2**21
_MOST_VALUES = 2**31  # Over all draws.
_VERSIONS_A_DRAW = 32  # About how many cost as much as one new draw.


class MeshRuler(Ruler):
    """Draws are made in batches, and only their distances are kept."""

    error: float  # The distance from the posterior mean to the truth.

    def __init__(self, function: RandomFunction, x: Floats, rng: np.random.Generator) -> None:
        self.most = min(function.most, _MOST_VALUES // len(x))
        self._strata = [_Record(stratum, self.reduce) for stratum in function.strata(x, rng)]
        self._probabilities = np.array([stratum.probability for stratum in self._strata])

    @abstractmethod
    def reduce(self, values: Floats) -> Floats:
        """What is kept of a batch, with a column for each draw. It may overwrite the values.

        The first two rows are the distances on the mesh, to the truth and to the mean.
        """

    def finish(self, kept: list[Floats], probabilities: Floats) -> list[Floats]:
        """From all that is kept of each stratum, its distances to the truth and to the mean."""
        return kept

    def measure(self, count: int) -> Distances:
        probabilities = self._probabilities
        sizes = np.array([np.mean(stratum.kept(1)[1] ** 2) for stratum in self._strata]) + 1e-300
        # Half of the draws go where the mass is, and half where the spread is.
        counts = count * probabilities * (1 + sizes / (probabilities @ sizes)) / 2
        kept = [stratum.kept(round(n)) for stratum, n in zip(self._strata, counts, strict=True)]
        to_truth, to_mean = np.hstack(self.finish(kept, probabilities)) ** 2
        counts = np.array([own.shape[1] for own in kept])
        strata = np.arange(counts.size).repeat(counts)
        groups = np.hstack([group for stratum in self._strata for group in stratum.groups])
        groups += (counts.cumsum() - counts)[strata]
        weights = (probabilities / counts)[strata]
        return Distances(self.error**2, to_truth, to_mean, groups, weights, strata)


class _Record:
    """What has been kept of one stratum's draws so far."""

    def __init__(self, stratum: Stratum, reduce: Callable[[Floats], Floats]) -> None:
        self.probability, self._batches = stratum
        self._reduce, self._kept, self.groups = reduce, list[Floats](), list[Ints]()
        # The count and the sums of a, a² and (a − b)², over two versions a and b of each distance.
        self._moments = np.zeros((4, 2))

    def kept(self, count: int) -> Floats:
        """Of at least so many draws."""
        count -= sum(map(len, self.groups))
        while count > 0:
            versions, groups = next(self._batches)
            kept = [self._reduce(values) for values in islice(versions, self._worthwhile())]
            self._kept += kept
            self.groups += [groups] * len(kept)
            count -= groups.size * len(kept)
            a, b = kept[0][:2], kept[-1][:2]
            self._moments += np.sum([np.ones_like(a), a, a * a, (a - b) ** 2], axis=2)
        return np.hstack(self._kept)

    def _worthwhile(self) -> int:
        """The number of versions that buys the most accuracy, given how alike they have been."""
        count, total, squares, differences = self._moments + 1e-300
        variance = np.abs(squares - total**2 / count) + 1e-300
        alike = max(1 - (differences / 2 / variance).min(), (1 + count[0]) ** -0.5)
        return max(2, round(math.sqrt(_VERSIONS_A_DRAW * (1 - alike) / alike)))


def affordable(side: int, dimension: int) -> int:
    if side**dimension > MAX_POINTS:
        raise LimitError(
            f"this norm needs a mesh of {side**dimension:.1e} points here, and the limit is "
            f"{MAX_POINTS:,}; use a smoother prior, a smaller n or the norm l2"
        )
    return side

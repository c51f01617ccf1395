"""Posteriors whose balls are read from draws, of which there are as many as 1% takes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.functions import RandomFunction
from invstore.engine.posterior import Posterior
from invstore.errors import LimitError

# Standard errors, as shares of a metric: the one aimed at, and the most that is accepted.
AIM, TOLERATED = 0.004, 0.01
_LEAST_DRAWS = 128


class Distances(NamedTuple):
    """Squared distances: from the posterior mean to the truth, and from each draw to both."""

    error: float
    to_truth: Floats
    to_mean: Floats
    stride: int = 0  # Draws this far apart come from one Markov chain.

    def effective_size(self) -> float:
        """How many independent draws these are worth, from the scatter of the chains' means."""
        size = self.to_mean.size
        length = size // self.stride if self.stride else 1
        if length < 2:
            return size
        both = np.reshape(
            [d[: length * self.stride] for d in (self.to_truth, self.to_mean)], (2, length, -1)
        )
        ratio = both.mean(axis=1).var(axis=1, ddof=1) / (both.var(axis=(1, 2)) + 1e-300)
        return size / max(1, length * float(ratio.max()))


class Ruler(ABC):
    """A norm, applied to the draws of one posterior."""

    most: int  # How many draws it can afford.

    @abstractmethod
    def measure(self, count: int) -> Distances:
        """At least so many draws, which include those of all earlier calls."""


class Drawn(Posterior):
    """One cell. Nothing is measured until a metric is asked for."""

    def __init__(
        self,
        function: RandomFunction,
        ruler: Callable[[], Ruler],
        others: Callable[[], dict[str, Floats]],
    ) -> None:
        """`others` gives the variables that the norm does not enter, once all draws are made."""
        self._function, self._make_ruler, self._others = function, ruler, others

    @cached_property
    def _ruler(self) -> Ruler:
        return self._make_ruler()

    def function(self) -> RandomFunction:
        return self._function

    def metrics(self, level: float) -> dict[str, Floats]:
        distances = self._settled(level)
        self._extras = self._others()
        self.error, self.spread = np.array([distances.error]), distances.to_mean.mean(keepdims=True)
        self.prediction_error = self._extras["prediction_error"] ** 2
        return super().metrics(level)

    def extras(self) -> dict[str, Floats]:
        return self._extras

    def ball_at_truth(self, level: float) -> Floats:
        return np.quantile(self._settled(level).to_truth, [level])

    def ball_at_mean(self, level: float) -> Floats:
        return np.quantile(self._settled(level).to_mean, [level])

    def mass_within(self, radius: float) -> float:
        return float(
            np.mean(self._ruler.measure(min(10_000, self._ruler.most)).to_truth <= radius**2)
        )

    @cached_property
    def _known(self) -> dict[float, Distances]:
        return {}

    def _settled(self, level: float) -> Distances:
        most, count = self._ruler.most, max(_LEAST_DRAWS, math.ceil(8 / min(level, 1 - level)))
        if count > most:
            raise LimitError(f"a ball of mass {level} cannot be read from {most:,} draws")
        while level not in self._known:
            distances = self._ruler.measure(count)
            count, error = distances.to_mean.size, _standard_error(distances, level)
            if error <= AIM or (count >= most and error <= TOLERATED):
                self._known[level] = distances
            elif count >= most:
                raise LimitError(
                    f"after {count:,} draws the distances still have a standard error of "
                    f"{error:.1%}: the posterior's tails are too heavy to be measured to 1%"
                )
            count = min(most, math.ceil(count * min(1.15 * (error / AIM) ** 2, 8)))
        return self._known[level]


def _standard_error(distances: Distances, level: float) -> float:
    """The largest relative standard error of the two radii and the spread."""
    size = distances.effective_size()
    reach = min(2 * math.sqrt(level * (1 - level) / size), 0.9 * level, 0.9 * (1 - level))
    density = math.sqrt(level * (1 - level) / size) / (2 * reach)
    errors = [distances.to_mean.std() / math.sqrt(size) / (distances.to_mean.mean() + 1e-300)]
    for squares in (distances.to_truth, distances.to_mean):
        low, middle, high = np.quantile(squares, [level - reach, level, level + reach])
        errors.append((high - low) * density / (middle + 1e-300))
    # Halved, since these are squares.
    return float(np.nan_to_num(np.max(errors), nan=np.inf)) / 2

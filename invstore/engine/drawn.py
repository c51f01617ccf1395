"""Posteriors whose balls are read from draws, of which there are as many as 1% takes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, Ints, totals
from invstore.engine.functions import RandomFunction
from invstore.engine.posterior import Posterior
from invstore.errors import LimitError

# Standard errors, as shares of a distance or of all mass: the aim, and the most that is accepted.
AIM, TOLERATED = 0.004, 0.01
_LEAST_DRAWS = 128
_LEAST_FOR_MASS = 1024  # A mass that all of so many draws miss is below the error aimed at.


class Distances(NamedTuple):
    """Squared distances: from the posterior mean to the truth, and from each draw to both."""

    error: float
    to_truth: Floats
    to_mean: Floats
    groups: Ints  # Draws with one label are dependent, as those of one Markov chain are.
    weights: Floats | None = None  # If the draws favour rare values that lie far out.
    strata: Ints | None = None  # If each part of a mixture was given its own number of draws.

    def average(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    def quantile(self, squares: Floats, levels: list[float]) -> Floats:
        return np.quantile(squares, levels, method="inverted_cdf", weights=self.weights)

    def standard_error(self, values: Floats) -> float:
        """Of the average of these values, one for each draw."""
        weights = np.ones(values.size) if self.weights is None else self.weights
        strata = np.zeros(values.size, int) if self.strata is None else self.strata
        means = totals(strata, weights * values) / totals(strata, weights)
        shares = (values - means[strata]) * weights / weights.sum()
        together = totals(self.groups, shares)
        count = max(2, int(np.count_nonzero(together)))
        return math.sqrt(max(shares @ shares, together @ together * count / (count - 1)))

    def relative_error(self, level: float) -> float:
        """The largest standard error of the two radii and the spread, as a share of each."""
        errors = [self.standard_error(self.to_mean) / (self.average(self.to_mean) + 1e-300)]
        for squares in (self.to_truth, self.to_mean):
            [middle] = self.quantile(squares, [level])
            if mass := self.standard_error(1.0 * (squares < middle)):
                reach = min(2 * mass, 0.9 * level, 0.9 * (1 - level))
                low, high = self.quantile(squares, [level - reach, level + reach])
                errors.append(mass * (high - low) / (2 * reach) / middle)
        # Halved, since these are squares.
        return float(np.nan_to_num(np.max(errors), nan=np.inf)) / 2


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
        self._known: dict[float, Distances] = {}

    @cached_property
    def _ruler(self) -> Ruler:
        return self._make_ruler()

    def function(self) -> RandomFunction:
        return self._function

    def metrics(self, level: float) -> dict[str, Floats]:
        distances = self._settled(level)
        self._extras = self._others()
        self.error, self.spread = np.array(
            [[distances.error], [distances.average(distances.to_mean)]]
        )
        self.prediction_error = self._extras["prediction_error"] ** 2
        return super().metrics(level)

    def extras(self) -> dict[str, Floats]:
        return self._extras

    def ball_at_truth(self, level: float) -> Floats:
        distances = self._settled(level)
        return distances.quantile(distances.to_truth, [level])

    def ball_at_mean(self, level: float) -> Floats:
        distances = self._settled(level)
        return distances.quantile(distances.to_mean, [level])

    def mass_outside(self, radius: float) -> Floats:
        def outside(distances: Distances) -> Floats:
            return 1.0 * (distances.to_truth > radius * radius)

        distances, error = self._refined(_LEAST_FOR_MASS, lambda d: d.standard_error(outside(d)))
        if error > TOLERATED:
            raise LimitError(
                f"after {distances.to_mean.size:,} draws, which is all that this cell can afford, "
                f"the mass outside the radius still has a standard error of {error:.3f}"
            )
        return np.array([distances.average(outside(distances))])

    def _settled(self, level: float) -> Distances:
        most, count = self._ruler.most, max(_LEAST_DRAWS, math.ceil(8 / min(level, 1 - level)))
        if count > most:
            raise LimitError(f"a ball of mass {level} cannot be read from {most:,} draws")
        if level not in self._known:
            distances, error = self._refined(count, lambda d: d.relative_error(level))
            if error > TOLERATED:
                raise LimitError(
                    f"after {distances.to_mean.size:,} draws the distances still have a standard "
                    f"error of {error:.1%}: the posterior's tails are too heavy, or the level too "
                    "extreme, for them to be measured to 1%"
                )
            self._known[level] = distances
        return self._known[level]

    def _refined(
        self, count: int, error_of: Callable[[Distances], float]
    ) -> tuple[Distances, float]:
        """Adds draws until this standard error is the one aimed at, or no more can be afforded."""
        most = self._ruler.most
        while True:
            distances = self._ruler.measure(min(count, most))
            count, error = distances.to_mean.size, error_of(distances)
            if error <= AIM or count >= most:
                return distances, error
            count = math.ceil(count * min(1.15 * (error / AIM) ** 2, 8))

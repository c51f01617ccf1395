"""The squared distance from a series with a random number of terms to a fixed function."""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints, from_the_tail
from invstore.engine.balls.distance import LOWER_SDS, Distance, Outline, exponential
from invstore.engine.series.terms import Terms

_ENTRIES = 2**16


@dataclass
class SeriesDistance(Distance):
    """Σ (f_k − centre_k)² over k ≤ M, plus Σ centre_k² over k > M, plus `rest`."""

    terms: Terms
    weights: Floats  # As (M, seed), for the last values of M up to the number of terms.
    centre: Floats  # As (term, seed).
    rest: float

    def __post_init__(self) -> None:
        self._least = len(self.centre) - len(self.weights) + 1
        self._absent = self.rest + from_the_tail(np.square(self.centre[self._least :]))

    def outline(self) -> Outline:
        v, squares = self.terms.variance, np.square(self.terms.mean - self.centre)
        mean, variance = squares + v, (4 * v) * squares + 2 * v * v
        # The moments of Gaussian terms aim well enough under any law.
        third = (6 * v) * variance - 4 * v**3
        floor, bound = map(self._running, self.terms.lower_tail(self.centre, mean, variance))
        mean = self._running(mean)
        floor = np.maximum(floor, mean - LOWER_SDS * np.sqrt(bound.clip(min=0)))
        moments = mean + self._absent, self._running(variance), self._running(third)
        return Outline(floor + self._absent, *moments).mixed(self.weights)

    def transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        rows = len(self.centre if self.terms.variance.shape[1] > 1 else self.weights)
        parts = min(seeds.size, 1 + rows * seeds.size * s.size // _ENTRIES)
        chunks = np.array_split(np.arange(seeds.size), parts)
        return np.vstack([self._transform(s, seeds[i], origin[i]) for i in chunks]).T

    def _transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        column, row = np.nonzero(self.weights[:, seeds].T)
        first, last = int(row.min()), int(row.max())
        common, starts = self._least + first, np.flatnonzero(np.diff(column, prepend=-1))
        logs = np.empty((last - first + 1, seeds.size, s.size), complex)
        logs[0] = self.terms.total_log(s, self.centre, common, seeds)
        optional, needed = slice(common, self._least + last), np.maximum.reduceat(row, starts)
        logs[1:] = self.terms.logs(s, self.centre, optional, seeds, self._least + needed)
        for m in range(1, len(logs)):  # Far faster than cumsum along a first axis.
            logs[m] += logs[m - 1]
        logs = logs[row - first, column]
        shift = origin[column] - self._absent[row, seeds[column]]
        real = logs.real + (s[0].real * shift + np.log(self.weights[row, seeds[column]]))[:, None]
        parts = exponential(real, logs.imag + np.outer(shift, s.imag))
        return np.add.reduceat(parts, starts)

    def _running(self, values: Floats) -> Floats:
        """The sum over k ≤ M."""
        window = values[self._least - 1 :].copy()
        window[0] += values[: self._least - 1].sum(axis=0)
        return window.cumsum(axis=0)

"""The squared distance from a series with a random number of terms to a fixed function."""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints, chunks, from_the_tail
from invstore.engine.balls.distance import LOWER_SDS, Distance, Outline, exponential
from invstore.engine.series.terms import Sums, Terms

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
        rows = len(self.centre) if self.terms.variance.shape[1] > 1 else len(self.weights) // 4
        parts = chunks(seeds.size, s.size * (1 + rows), _ENTRIES)
        return np.vstack([self._transform(s, seeds[part], origin[part]) for part in parts]).T

    def _transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        column, row = np.nonzero(self.weights[:, seeds].T)
        logs = self.terms.logs(s, self.centre, Sums(seeds, column, self._least + row))
        shift = origin[column] - self._absent[row, seeds[column]]
        real = logs.real + (s[0].real * shift + np.log(self.weights[row, seeds[column]]))[:, None]
        parts = exponential(real, logs.imag + shift[:, None] * s.imag)
        return np.add.reduceat(parts, np.flatnonzero(np.diff(column, prepend=-1)))

    def _running(self, values: Floats) -> Floats:
        """The sum over k ≤ M."""
        window = values[self._least - 1 :].copy()
        window[0] += values[: self._least - 1].sum(axis=0)
        return window.cumsum(axis=0)

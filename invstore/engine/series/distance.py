"""The squared distance from a series with a random number of terms to a fixed function."""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Complexes, Flags, Floats, Ints, chunks, from_the_tail
from invstore.engine.balls.distance import LOWER_SDS, NEGLIGIBLE, Distance, Outline, exponential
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
        self._squares = np.square(self.terms.mean - self.centre)

    def outline(self) -> Outline:
        v = self.terms.variance
        mean, variance = self._summed(np.ones_like(v), v), self._summed(4 * v, 2 * v * v)
        # The moments of Gaussian terms aim well enough under any law.
        third = self._summed(24 * v * v, 8 * v * v * v)
        floor, excess = map(self._running, self.terms.lower_tail(self.centre))
        floor = np.maximum(floor, mean - LOWER_SDS * np.sqrt((variance + excess).clip(min=0)))
        moments = mean + self._absent, variance, third
        return Outline(floor + self._absent, *moments).mixed(self.weights)

    def transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        rows = len(self.centre) if self.terms.variance.shape[1] > 1 else len(self.weights) // 4
        parts = chunks(seeds.size, s.size * (1 + rows), _ENTRIES)
        return np.vstack([self._transform(s, seeds[part], origin[part]) for part in parts]).T

    def _transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        column, row = np.nonzero(self._audible(s[0], seeds).T)
        logs = self.terms.logs(
            s, self.centre, Sums(seeds, column, self._least + row, self._squares)
        )
        shift = origin[column] - self._absent[row, seeds[column]]
        real = logs.real + (s[0].real * shift + np.log(self.weights[row, seeds[column]]))[:, None]
        parts = exponential(real, logs.imag + shift[:, None] * s.imag)
        return np.add.reduceat(parts, column.searchsorted(np.arange(seeds.size)))

    def _audible(self, s: complex, seeds: Ints) -> Flags:
        """The values of M that still count from this frequency on. Each wide term damps it."""
        weights, v = self.weights[:, seeds], self.terms.variance[self._least :]
        if s.imag < s.real:
            return weights > NEGLIGIBLE
        v = 2 * (v[:, seeds] if v.shape[1] > 1 else v)
        damping = np.log1p((s.imag * v / (1 + s.real * v)) ** 2).cumsum(axis=0) / 4
        audible = weights > 0
        audible[1:] &= weights[1:] * np.exp(-damping.clip(max=100)) > NEGLIGIBLE
        audible[weights.argmax(axis=0), np.arange(seeds.size)] = True
        return audible

    def _summed(self, factor: Floats, constant: Floats) -> Floats:
        """The sum of factor·(mean − centre)² + constant over k ≤ M."""
        last = self._least - 1
        window = factor[last:] * self._squares[last:]
        window[0] += np.einsum("ks,ks->s", factor[:last], self._squares[:last])
        return np.asarray(window.cumsum(axis=0) + self._running(constant))

    def _running(self, values: Floats) -> Floats:
        """The sum over k ≤ M."""
        window = values[self._least - 1 :].copy()
        window[0] += values[: self._least - 1].sum(axis=0)
        return window.cumsum(axis=0)

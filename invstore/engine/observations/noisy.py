"""What all data with Gaussian noise have in common."""

import math
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.data import Data, Linear
from invstore.engine.noise import Noise

_UNFELT = 1e-4  # A share of the variance of the coordinate that lacks most.


@dataclass(frozen=True, kw_only=True)
class Noisy(Data):
    sigma: float

    @property
    def noise_sd(self) -> float:
        return self.sigma / math.sqrt(self.n)

    @property
    def tolerance(self) -> float:
        """An error in Af0 that is lost in the noise, and in the prediction error."""
        terms = self.operator.optimal_terms(self.n, self.beta)
        return self.sigma * min(2e-3, 0.04 * math.sqrt(terms / self.n))


class Projection:
    """Carries the noise in the operator's coordinates to those of a `Linear`.

    The leading coordinates are the very ones that every other basis reads. The many later ones
    add a Gaussian vector of known covariance, which is drawn from a stream of its own.
    """

    def __init__(self, classes: Ints, seen: Floats) -> None:
        # Where the later coordinates add next to nothing, not even all of these are read.
        count = 32
        while count < len(seen) and np.vecdot(seen[:count].T, seen[:count].T).min() < 1 - _UNFELT:
            count *= 2
        read = slice(count)
        self._seen = np.zeros((classes[read].max(), seen.shape[1]))
        self._seen[classes[read] - 1] = seen[read]
        left = np.eye(seen.shape[1]) - self._seen.T @ self._seen
        self._rest = _root(left) if left.diagonal().max() >= _UNFELT else None

    @staticmethod
    def shared(terms: int) -> int:
        """The most of the operator's coordinates to read."""
        return max(1024, 4 * terms)

    def linear(self, matrix: Floats, signal: Floats, rest: float, noise_sd: float) -> Linear:
        return Linear(
            matrix=matrix,
            signal=signal,
            rest=rest,
            noise_sd=noise_sd,
            width=len(self._seen),
            project=self,
        )

    def __call__(self, noise: Noise) -> Floats:
        z = noise.values[:, : len(self._seen)] @ self._seen
        if self._rest is not None:
            z += Noise(f"{noise.key}/rest", noise.seeds, len(self._rest)).values @ self._rest
        return z


def _root(covariance: Floats) -> Floats:
    """A triangular root, so that the first coordinates do not depend on how many follow."""
    for rounding in (1e-11, 1e-8):
        try:
            return np.linalg.cholesky(covariance + rounding * np.eye(len(covariance)), upper=True)
        except np.linalg.LinAlgError:
            continue
    return np.linalg.cholesky(covariance + 1e-5 * np.eye(len(covariance)), upper=True)

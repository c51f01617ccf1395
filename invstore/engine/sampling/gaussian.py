"""Data with Gaussian noise, as the sampler reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.basis import System
from invstore.engine.data import Data, Linear
from invstore.engine.functions import RandomFunction
from invstore.engine.noise import Noise
from invstore.engine.sampling.inference import Observation
from invstore.engine.sampling.likelihood import Likelihood
from invstore.engine.sampling.pooled import PooledSeries


@dataclass(eq=False)
class LeastSquares(Likelihood):
    """observed = matrix·f + Z, with standard normal Z."""

    is_quadratic = True

    matrix: Floats
    observed: Floats

    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        residual = self.observed - f @ self.matrix.T
        return -np.vecdot(residual, residual) / 2, residual @ self.matrix

    def information(self, f: Floats) -> Floats:
        return np.asarray(self.matrix.T @ self.matrix)


def gaussian(data: Data, basis: System) -> Callable[[Noise], Observation]:
    """Seeds share the likelihood's matrix for each number of terms."""
    linear = cache(lambda terms: data.likelihood(basis, terms))
    return lambda noise: _Gaussian(data, linear, noise)


class _Gaussian(Observation):
    def __init__(self, data: Data, linear: Callable[[int], Linear], noise: Noise) -> None:
        self.data, self._linear, self._noise, self._terms = data, linear, noise, 0

    def likelihood(self, terms: int) -> Likelihood:
        # The longest so far serves all shorter ones.
        self._terms = max(self._terms, terms)
        linear = self._linear(self._terms)
        [observed] = linear.observe(Noise(self._noise.key, self._noise.seeds, linear.width))
        matrix = linear.matrix[:, :terms] / linear.noise_sd
        seen = matrix.any(axis=1)
        return LeastSquares(matrix[seen], observed[seen] / linear.noise_sd)

    def hides(self, terms: int) -> bool:
        return self._linear(terms).hides and terms < self.data.n

    def variables(self, series: PooledSeries, function: RandomFunction) -> dict[str, Floats]:
        linear = self._linear(self._terms)
        miss = linear.matrix[:, : series.terms] @ series.coefficients - linear.signal
        return {"prediction_error": np.sqrt([miss @ miss + linear.rest])}

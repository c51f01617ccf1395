"""Linear data and a norm on the first K terms, and their factors under a prior."""

from functools import cached_property, lru_cache

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.data import Linear
from invstore.engine.dense.factors import Factors, Spectrum, Triangle, is_diagonal
from invstore.engine.gauges import Gauge
from invstore.engine.hierarchy import Continuous, Fixed, Truncated
from invstore.engine.noise import Noise

_KEPT_ENTRIES = 2**25


class Problem:
    """What all priors on these terms share. Its noise is in the coordinates of `linear`."""

    def __init__(self, linear: Linear, gauge: Gauge) -> None:
        self.linear, self.gauge = linear, gauge
        self.width, self.terms = linear.matrix.shape
        self.ranks, self._matrix = 1.0 * first(self.terms), linear.matrix / linear.noise_sd
        self.is_diagonal = is_diagonal(linear.matrix)

    def standardised(self, noise: Noise) -> Floats:
        """The data over the noise's sd, as (coordinate, seed)."""
        z = noise.values[:, : self.width].T
        return np.asarray(self.linear.signal[:, None] / self.linear.noise_sd + z)

    def factors(self, prior: Fixed) -> Factors:
        if self.is_diagonal:
            return self.spectrum(prior).factors(prior.scales(self.ranks))
        return self.triangle(prior).factors(self.terms)

    def triangle(self, prior: Fixed | Truncated) -> Triangle:
        return Triangle(self._matrix, prior.scales(self.ranks), self.gauge.rows)

    def spectrum(self, prior: Fixed) -> Spectrum:
        return Spectrum(self._matrix, prior.scales(self.ranks), self.gauge.rows)


class Path:
    """The factors along a continuous hyperparameter θ: one spectrum if that serves them all."""

    def __init__(self, problem: Problem, prior: Continuous) -> None:
        self.problem, self.prior = problem, prior
        self._is_shared = problem.is_diagonal or prior.is_scale
        self._triangle = lru_cache(_KEPT_ENTRIES // problem.terms**2)(self._factored)

    def factors(self, theta: float) -> Factors:
        if self._is_shared:
            return self._spectrum.factors(self.prior.scales(theta, self.problem.ranks))
        triangle: Triangle = self._triangle(theta)
        return triangle.factors(self.problem.terms)

    def weigh(self, thetas: Floats, noise: Noise) -> tuple[Floats, Floats]:
        """The log evidence as (θ, seed), and the total posterior variance of the K terms."""
        z = self.problem.standardised(noise)
        if self._is_shared:
            sds = np.array([self.prior.scales(theta, self.problem.ranks) for theta in thetas])
            return self._spectrum.weigh(sds, z)
        values, spreads = np.empty((thetas.size, z.shape[1])), np.empty(thetas.size)
        for i, triangle in enumerate(map(self._triangle, thetas)):
            values[i] = -np.sum(triangle.rotated(z)[1] ** 2, axis=0) / 2 - triangle.costs[-1]
            spreads[i] = triangle.spreads[-1]
        return values, spreads

    def _factored(self, theta: float) -> Triangle:
        return self.problem.triangle(self.prior.given(theta))

    @cached_property
    def _spectrum(self) -> Spectrum:
        return self.problem.spectrum(self.prior.given(0))

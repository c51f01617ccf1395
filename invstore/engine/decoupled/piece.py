"""The coefficients of one cell under a Gaussian prior on decoupled data."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from invstore.engine.arrays import Floats, totals
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.hierarchy import Fixed
from invstore.engine.pieces import GaussianPiece

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ClassPiece(GaussianPiece):
    """A class has the prior sds D, b = D·loadings, and a datum with the variance S = s² + |b|².

    The root of its posterior covariance is D(I − g·bbᵀ), with g = 1/(S + s√S).
    """

    def __init__(self, data: Decoupled, prior: Fixed, noise: Floats, terms: int = 0) -> None:
        self._data, self._noise = data, noise
        self.prior, self.informed = prior, -(-noise.size // 4)
        ranks = np.arange(1, (terms or max(2**12, 4 * noise.size)) + 1)
        k, eps = ranks.astype(float), data.noise_sd
        classes, weights = data.aliasing.locate(ranks)
        j = np.arange(1, classes.max() + 1)
        self._sds, self._class = prior.scales(k), classes - 1
        self._b = self._sds * weights * data.singular_values(k) * data.weights(k)
        power, kept = data.power(j, data.variances(prior)), totals(self._class, self._b**2)
        # Aliases past the last term act as more noise.
        unexplained = eps**2 + np.maximum(power - kept, 0) * (k.size > j.size)
        self._g = 1 / (unexplained + kept + np.sqrt(unexplained * (unexplained + kept)))
        observed = data.signal(j) + eps * np.pad(noise, (0, j.size - noise.size))
        self.mean = self._sds * self._b * (observed / (eps**2 + power))[self._class]
        ratio, squares = power / eps**2, (observed / eps) ** 2 + (j > noise.size)
        self.log_evidence = float(np.sum(squares * ratio / (1 + ratio) - np.log1p(ratio)) / 2)

    def rooted(self, z: Floats) -> Floats:
        return self._sds[:, None] * self._shrunk(z)

    def variance(self, rows: Floats) -> Floats:
        return np.asarray(np.sum(self._shrunk((rows * self._sds).T) ** 2, axis=0))

    def on(self, terms: int) -> ClassPiece:
        if terms == self.mean.size:
            return self
        return ClassPiece(self._data, self.prior, self._noise, terms)

    def _shrunk(self, z: Floats) -> Floats:
        """(I − g·bbᵀ)z, class by class."""
        return np.asarray(z - self._spread @ (self._g[:, None] * (self._spread.T @ z)))

    @cached_property
    def _spread(self) -> csr_array:
        """The b of each class, as (term, class)."""
        from scipy.sparse import csr_array

        return csr_array((self._b, self._class, np.arange(self._b.size + 1)))

"""The coefficients of one cell under a Gaussian prior on decoupled data."""

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.hierarchy import Fixed
from invstore.engine.pieces import Piece, coarse_terms


class ClassPiece(Piece):
    """A posterior draw is a prior draw ξ plus gain·(U − a·ξ − εZ′), with new noise Z′."""

    def __init__(self, data: Decoupled, prior: Fixed, noise: Floats, terms: int = 0) -> None:
        self._given = data, prior, noise
        ranks = np.arange(1, (terms or max(2**12, 4 * noise.size)) + 1)
        k, eps = ranks.astype(float), data.noise_sd
        classes, weights = data.aliasing.locate(ranks)
        j = np.arange(1, classes.max() + 1)
        self._sds, self._class = prior.scales(k), classes - 1
        self._loading = weights * data.singular_values(k) * data.weights(k)
        power = data.power(j, data.variances(prior))
        self._gain = self._sds**2 * self._loading / (eps**2 + power[self._class])
        # Aliases past the last term act as more noise.
        kept = np.bincount(self._class, (self._loading * self._sds) ** 2)
        self._noise_sds = np.sqrt(eps**2 + np.maximum(power - kept, 0) * (k.size > j.size))
        observed = data.signal(j) + eps * np.pad(noise, (0, j.size - noise.size))
        self.mean = self._gain * observed[self._class]
        self.roughness = prior.tail(k.size)
        ratio, squares = power / eps**2, (observed / eps) ** 2 + (j > noise.size)
        self.log_evidence = float(np.sum(squares * ratio / (1 + ratio) - np.log1p(ratio)) / 2)

    def variance(self, rows: Floats) -> Floats:
        response = self._by_class(rows * self._gain)
        unexplained = rows - response[:, self._class] * self._loading
        return np.asarray(unexplained**2 @ self._sds**2 + response**2 @ self._noise_sds**2)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        draws = self._sds * rng.standard_normal((count, self._sds.size))
        data = self._by_class(draws * self._loading)
        data += self._noise_sds * rng.standard_normal(data.shape)
        return np.asarray(self.mean + draws - self._gain * data[:, self._class])

    def coarse(self) -> "ClassPiece":
        data, prior, noise = self._given
        terms = coarse_terms(prior, -(-noise.size // 4), self.mean.size)
        return self if terms == self.mean.size else ClassPiece(data, prior, noise, terms)

    def _by_class(self, values: Floats) -> Floats:
        order = np.argsort(self._class, kind="stable")
        starts = np.searchsorted(self._class[order], np.arange(self._noise_sds.size))
        return np.add.reduceat(values[:, order], starts, axis=1)

"""From the noise of the data to that of the few coordinates in which a basis sees them."""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.data import Carrier
from invstore.engine.noise import Noise
from invstore.engine.observations.reduction import Reduction

_UNFELT = 1e-4  # A share of the variance of the coordinate that lacks most.


class Picked(Carrier):
    """Each coordinate is one of the noise's own."""

    def __init__(self, classes: Ints) -> None:
        self.width = int(classes[-1])
        self._read = slice(self.width) if self.width == classes.size else classes - 1

    def __call__(self, noise: Noise) -> Floats:
        return noise.values[:, self._read]


@dataclass(frozen=True)
class Reduced(Carrier):
    """The noise has a coordinate for each point."""

    reduction: Reduction
    width: int

    def __call__(self, noise: Noise) -> Floats:
        return self.reduction.coordinates(noise.values[:, : self.width].T).T


@dataclass(frozen=True)
class Silent(Carrier):
    """A user's data hold their noise already."""

    size: int
    width = 0

    def __call__(self, noise: Noise) -> Floats:
        return np.zeros((noise.seeds.size, self.size))


class Leading(Carrier):
    """The noise is given in an orthonormal basis, such as the operator's.

    The leading coordinates are the very ones that every other basis reads. The many later ones
    add a Gaussian vector of known covariance, which is drawn from a stream of its own.
    """

    def __init__(self, classes: Ints, seen: Floats) -> None:
        # Where the later coordinates add next to nothing, not even all of these are read.
        count = 32
        while count < len(seen) and np.vecdot(seen[:count].T, seen[:count].T).min() < 1 - _UNFELT:
            count *= 2
        read = slice(count)
        self.width = int(classes[read].max())
        self._seen = np.zeros((self.width, seen.shape[1]))
        self._seen[classes[read] - 1] = seen[read]
        left = np.eye(seen.shape[1]) - self._seen.T @ self._seen
        self._rest = _root(left) if left.diagonal().max() >= _UNFELT else None

    @staticmethod
    def shared(terms: int) -> int:
        """The most coordinates to read."""
        return max(1024, 4 * terms)

    def __call__(self, noise: Noise) -> Floats:
        z: Floats = noise.values[:, : self.width] @ self._seen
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

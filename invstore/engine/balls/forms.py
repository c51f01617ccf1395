"""Gaussian quadratic forms Q = Σ (d_i + √v_i W_i)², with independent standard normal W_i.

The squared distance from a draw of a Gaussian posterior to a fixed function is such a form. All
seeds share its weights v_i, and differ only in the squared offsets d_i².
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints

# Each of the leading weights damps the characteristic function by 5^(−¼) or more before t times
# any other weight reaches 1, and up to there a polynomial in the weight is exact to 10⁻⁴.
LEADING = 24
_NODES = (1 - np.cos(np.linspace(0, np.pi, 8))) / 2
_LAGRANGE = np.linalg.inv(np.vander(_NODES, increasing=True))
_LAGRANGE[0] = _NODES == 0  # Exactly, so that a large constant leaks into no variance.


class Pooling(NamedTuple):
    """Replaces many small weights by a few, the first of which is zero.

    The log characteristic function is a sum of smooth functions of the weights, so a term can
    hand its variance and its offset to the pool in the shares that interpolate those functions.
    """

    weights: Floats

    @classmethod
    def up_to(cls, largest: float) -> "Pooling":
        return cls(_NODES * max(largest, np.finfo(float).tiny))

    def shares(self, weights: Floats) -> Floats:
        """What each term hands to each pooled weight, along a new first axis."""
        powers = np.empty((_NODES.size, weights.size))
        powers[0], powers[1] = 1, weights.ravel() / self.weights[-1]
        for degree in range(2, _NODES.size):
            np.multiply(powers[degree - 1], powers[1], out=powers[degree])
        return (_LAGRANGE.T @ powers).reshape(_NODES.size, *weights.shape)


@dataclass(frozen=True)
class Form:
    """One form for each column of `squares`. A row may stand for many terms of equal weight."""

    weights: Floats
    variances: Floats  # The weight times the number of terms; a constant where the weight is 0.
    squares: Floats  # The sum of their d², as (row, seed).

    def __getitem__(self, seeds: Ints | slice) -> "Form":
        return Form(self.weights, self.variances, self.squares[:, seeds])

    def cumulants(self) -> Floats:
        """The mean, the variance and the third cumulant, as (order, seed)."""
        order = np.array([[1], [2], [3]])
        powers = np.array([[1], [2], [8]]) * self.weights ** (order - 1)
        return np.asarray((powers @ self.variances)[:, None] + (order * powers) @ self.squares)

    def characteristic(self, t: Floats) -> Complexes:
        """E exp(it(Q − EQ)), as (t, seed)."""
        u = 2 * np.outer(t, self.weights)
        halved = self.variances / (2 * np.where(self.weights > 0, self.weights, np.inf))
        damping = -t[:, None] * u / (1 + u * u)
        log = np.empty((t.size, self.squares.shape[1]), complex)
        log.real = damping @ self.squares - (np.log1p(u * u) @ halved / 2)[:, None]
        log.imag = (damping * u) @ self.squares + ((np.arctan(u) - u) @ halved)[:, None]
        return np.exp(log, out=log)

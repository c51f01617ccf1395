"""Gaussian quadratic forms Q = Σ (d_i + √v_i W_i)², with independent standard normal W_i.

The squared distance from a draw of a Gaussian posterior to a fixed function is such a form. All
seeds share its weights v_i, and differ only in the squared offsets d_i².
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints
from invstore.engine.balls.distance import LOWER_SDS, Distance, Outline, exponential, logarithm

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
    def up_to(cls, largest: float) -> Pooling:
        return cls(_NODES * max(largest, np.finfo(float).tiny))

    def shares(self, weights: Floats) -> Floats:
        """What each term hands to each pooled weight, along a new first axis."""
        powers = np.empty((_NODES.size, weights.size))
        powers[0], powers[1] = 1, weights.ravel() / self.weights[-1]
        for degree in range(2, _NODES.size):
            np.multiply(powers[degree - 1], powers[1], out=powers[degree])
        return (_LAGRANGE.T @ powers).reshape(_NODES.size, *weights.shape)


@dataclass(frozen=True)
class Form(Distance):
    """One form for each column of `squares`. A row may stand for many terms of equal weight."""

    weights: Floats
    variances: Floats  # The weight times the number of terms; a constant where the weight is 0.
    squares: Floats  # The sum of their d², as (row, seed).

    def outline(self) -> Outline:
        order = np.array([[1], [2], [3]])
        powers = np.array([[1], [2], [8]]) * self.weights ** (order - 1)
        mean, variance, third = (powers @ self.variances)[:, None] + (order * powers) @ self.squares
        variance = np.maximum(variance, 0)
        return Outline(np.maximum(mean - LOWER_SDS * np.sqrt(variance), 0), mean, variance, third)

    def transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        per_variance, per_square = log_transform(s[:, None], self.weights)
        constant = per_variance @ self.variances
        coefficients = np.column_stack([per_square, s, constant])
        columns = np.vstack([self.squares[:, seeds], origin, np.ones(seeds.size)])
        return exponential(coefficients.real.copy() @ columns, coefficients.imag.copy() @ columns)


def log_transform(s: Complexes, weight: Floats) -> tuple[Complexes, Complexes]:
    """a and b in log E exp(−s(d + √v W)²) = a·v + b·d², where v is the weight."""
    u = 2 * s * weight
    # The series keeps the logarithm accurate, and defined, where the weight is tiny or zero.
    small = np.abs(u.real) + np.abs(u.imag) < 1e-5
    ratio = np.where(small, 1 - u / 2, logarithm(1 + u) / np.where(small, 1, u))
    return -s * ratio, -s / (1 + u)


@dataclass(frozen=True)
class Mixed(Distance):
    """A mixture of forms. Each has a column only for the seeds that give it weight."""

    forms: list[Form]
    weights: Floats  # As (form, seed).

    def outline(self) -> Outline:
        parts = np.zeros((4, *self.weights.shape))
        for i, form in enumerate(self.forms):
            parts[:, i, self.weights[i] > 0] = form.outline()
        return Outline(*parts).mixed(self.weights)

    def transform(self, s: Complexes, seeds: Ints, origin: Floats) -> Complexes:
        total = np.zeros((seeds.size, s.size), complex)
        for form, weights, column in zip(self.forms, self.weights, self._columns, strict=True):
            present = np.flatnonzero(weights[seeds])
            if present.size:
                own = seeds[present]
                total[present] += (weights[own] * form.transform(s, column[own], origin[present])).T
        return total.T

    @cached_property
    def _columns(self) -> Ints:
        return np.cumsum(self.weights > 0, axis=1) - 1

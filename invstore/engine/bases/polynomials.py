"""Orthogonal polynomials on [0, 1]."""

import math
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ranks, first
from invstore.engine.bases.basis import System
from invstore.engine.memory import remembered


@dataclass(frozen=True)
class Polynomials(System):
    """Degree k − 1, orthonormal under the probability density ∝ (1 − x)^a x^b."""

    a: float = 0.0
    b: float = 0.0
    ends = ("free", "free")
    crowds = True

    def values(self, x: Floats, k: Ranks) -> Floats:
        count = int(k.max(initial=1))
        centres, links = self._recurrence(count)
        values = np.zeros((count + 1, x.size))
        values[1] = 1
        for j in range(1, count):
            np.multiply(x - centres[j - 1], values[j], out=values[j + 1])
            values[j + 1] -= links[j - 1] * values[j - 1]
            values[j + 1] /= links[j]
        return values[k.astype(np.int64)].T

    def _recurrence(self, count: int) -> tuple[Floats, Floats]:
        """x p_j = links[j + 1] p_{j+1} + centres[j] p_j + links[j] p_{j−1}, by degree."""
        a, b, j = self.a, self.b, np.arange(1.0, count + 1)
        s = 2 * j + a + b
        centres = np.concatenate([[(b - a) / (a + b + 2)], (b * b - a * a) / (s * (s + 2))])
        ratio = np.concatenate([[1.0], (j + a + b)[1:] / (s - 1)[1:]])
        links = np.sqrt(j * (j + a) * (j + b) * ratio / (s * s * (s + 1)))
        return (1 + centres) / 2, np.concatenate([[0.0], links])

    def growth(self, order: float) -> float:
        # Near an end, degree k has a peak of height k^(a + ½) and width k⁻².
        return max(order, 2 * order + max(self.a, self.b) - 0.5)

    def peak(self, x: Floats) -> Floats:
        return np.select([x == 0, x == 1], [self.b + 0.5, self.a + 0.5])

    def gram(self, terms: int) -> Floats | None:
        if self == LEGENDRE:
            return None
        connection = _connection(self, terms)
        return np.asarray(connection.T @ connection)

    def transform(self, frequency: Floats, terms: int) -> Complexes:
        degree, z = np.arange(terms), np.pi * frequency / 2
        # ∫ P_j(2x − 1) exp(2izx) dx = exp(iz) i^j j_j(z).
        bessel = _spherical_bessel(z, terms).T * np.sqrt(2 * degree + 1) * (-1.0) ** (degree // 2)
        even, odd = bessel * (1 - degree % 2), bessel * (degree % 2)
        if self != LEGENDRE:
            even, odd = (part @ _connection(self, terms) for part in (even, odd))
        return np.asarray(np.exp(1j * z)[:, None] * (even + 1j * odd))


LEGENDRE = Polynomials()


@remembered
def _connection(system: Polynomials, terms: int) -> Floats:
    """The Legendre coefficients of each polynomial, by running its recurrence on them."""
    centres, links = system._recurrence(terms)
    own = LEGENDRE._recurrence(terms)[1][1:terms]
    rows = np.zeros((terms + 1, terms))
    rows[1, 0] = 1
    for j in first(terms - 1):
        rows[j + 1] = (0.5 - centres[j - 1]) * rows[j] - links[j - 1] * rows[j - 1]
        rows[j + 1, 1:] += own * rows[j, :-1]
        rows[j + 1, :-1] += own * rows[j, 1:]
        rows[j + 1] /= links[j]
    return rows[1:].T


def _spherical_bessel(z: Floats, count: int) -> Floats:
    """j_0(z), j_1(z), … as rows: upwards while the order is below z, and then by ratios."""
    low = np.flatnonzero(z < count)
    ratios, ratio = np.zeros((count, low.size)), np.zeros(low.size)
    for order in range(count + 20 + math.ceil(8 * count ** (1 / 3)), 0, -1):
        ratio = np.where(order > z[low], z[low] / (2 * order + 1 - z[low] * ratio), 0)
        if order < count:
            ratios[order] = ratio
    inverse = 1 / np.where(z > 0, z, np.inf)
    values, previous = np.empty((count, z.size)), np.cos(z) * inverse
    values[0] = np.sinc(z / np.pi)
    for order in range(1, count):
        values[order] = (2 * order - 1) * inverse * values[order - 1] - previous
        falling = order > z[low]
        values[order, low[falling]] = (ratios[order] * values[order - 1, low])[falling]
        previous = values[order - 1]
    return values

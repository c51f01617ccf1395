"""The mass of a small ball, P(Q ≤ x) with Q = |Bξ − s|² + rest, for independent ξ_k of any law.

It comes from the saddlepoint of the transform E exp(−λQ/2), which is the evidence of a linear
model with the precision λ. Expectation propagation (Minka, 2001) gives that from integrals in one
dimension. It is exact if the columns of B are orthogonal, or if the law is Gaussian.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.laws import Law, constants
from invstore.engine.series.panels import Tilted, integrate
from invstore.errors import LimitError

_SWEEPS = 60
_NEGLIGIBLE = 10  # In the logarithm of a share of a mixture's mass.
_REACH = 12  # Of |log(λ/n)|. Past it the ball's radius no longer changes.


class Saddlepoint(NamedTuple):
    precision: float  # λ. The slope of log P(Q ≤ x) in x is λ/2.
    x: float  # The mean of Q, once its law is tilted by exp(−λQ/2).
    chernoff: float  # log E exp(−λ(Q − x)/2), which bounds log P(Q ≤ x).
    sd: float  # Of λQ/2, under the same tilt.

    @property
    def log_mass(self) -> float:
        """log P(Q ≤ x), by the formula of `saddlepoint`. Near the median, r alone serves."""
        from scipy.special import log_ndtr

        r = math.sqrt(max(-2 * self.chernoff, 0))
        score = r + math.log(self.sd / r) / r if r > 1 else r
        return min(float(log_ndtr(-score)), self.chernoff)


class Ball:
    """Each ξ_k has a Gaussian factor that stands in for its law, and is kept from λ to λ."""

    def __init__(self, law: Law, matrix: Floats, signal: Floats, rest: float) -> None:
        self.law, self.matrix, self.signal, self.rest = law, matrix, signal, rest
        # The precision of each factor, and its mean times that.
        self._factors = np.outer([1 / constants(law)[1], 0], np.ones(matrix.shape[1]))

    def at(self, precision: float) -> Saddlepoint:
        previous = math.inf
        for sweep in range(_SWEEPS):
            found, factors = self._sweep(precision)
            transform = found.chernoff - precision * (found.x - self.rest) / 2
            if abs(transform - previous) < 0.01 + 1e-5 * abs(transform):
                return found
            # Shorter steps end the oscillation of factors that pull on each other.
            step = min(1, 3 / (sweep + 1))
            self._factors = (1 - step) * self._factors + step * factors
            previous = transform
        raise LimitError(f"the prior mass under {self.law.kind} coefficients does not settle")

    def _sweep(self, precision: float) -> tuple[Saddlepoint, Floats]:
        """The saddlepoint under the present factors, and better factors."""
        from scipy.linalg import solve_triangular

        matrix, signal = math.sqrt(precision) * self.matrix, math.sqrt(precision) * self.signal
        own, pull = self._factors
        rows = np.vstack([matrix, np.diag(own**0.5)])
        aims = np.append(signal, pull / own**0.5)
        r = np.linalg.qr(np.column_stack([rows, aims]), "r")[: own.size]
        root = solve_triangular(r[:, :-1], np.eye(own.size))
        means, variances = root @ r[:, -1], np.vecdot(root, root)
        residual = signal - matrix @ means

        # All but its own factor weigh ξ_k by exp(−(cξ − z)²/2). The limits on c stop rounding.
        most = np.sum(matrix**2, axis=0) + 1e-60
        c = np.sqrt(np.minimum(np.maximum(1 / variances - own, 1e-12 * own), most))
        shift = residual @ matrix / c
        z = c * means + shift
        moments, _ = integrate(Tilted(self.law, c, z), np.arange(own.size))
        log_masses, mean, second, third, fourth = moments

        correlation = np.log(root.diagonal() ** 2 / variances)
        chernoff = np.sum(log_masses - constants(self.law)[0])
        chernoff += np.sum(correlation + shift**2 + c**2 * second) / 2
        x = self.rest + (residual @ residual + c**2 @ second) / precision
        variance = (
            (c * shift) ** 2 * second - c**3 * shift * third + c**4 * (fourth - second**2) / 4
        )
        # A law that is not log-concave may ask for a negative precision.
        better = np.maximum(1 / second - c**2, 1e-6 * c**2)
        found = Saddlepoint(precision, float(x), float(chernoff), math.sqrt(variance.sum()))
        return found, np.array([better, better * mean + c * (c * mean - z)])


def critical_square(balls: Sequence[Ball], log_weights: Floats, n: float) -> float:
    """The x at which the mixture of these has the mass P(Q ≤ x) = exp(−nx).

    Each member solves that equation alone, and its log mass is taken as linear near its own root.
    """
    from scipy.optimize import brentq
    from scipy.special import logsumexp

    floors = np.maximum([ball.rest for ball in balls], -log_weights / n)
    roots, slopes, start = np.full(len(balls), np.inf), np.ones(len(balls)), 0.0
    # The likeliest member goes first, so that most others are soon seen not to matter.
    for i in dict.fromkeys([int(floors.argmin()), *range(len(balls))]):
        if floors[i] <= (limit := roots.min() + _NEGLIGIBLE / n):
            roots[i], slopes[i], log_ratio = _root(balls[i], log_weights[i], n, start, limit)
            start = log_ratio if roots[i] == roots.min() else start
    least = float(roots.min())
    gaps = n * (roots - least)
    return least - brentq(lambda gain: logsumexp(-slopes * (gaps + gain)), 0, _NEGLIGIBLE) / n


def _root(
    ball: Ball, log_weight: float, n: float, start: float, limit: float
) -> tuple[float, float, float]:
    """Where log(weight·mass) + nx is 0, its slope in nx there, and log(λ/n).

    The search begins at log(λ/n) = `start`, and gives up once the root is past `limit`.
    """
    from scipy.optimize import brentq

    @cache
    def tangent(log_ratio: float) -> tuple[float, float, float]:
        """At λ = n·exp(log_ratio): the excess over 0, the tangent's root and its slope."""
        at = ball.at(n * math.exp(log_ratio))
        excess, slope = log_weight + at.log_mass + n * at.x, 1 + at.precision / (2 * n)
        return excess, at.x - excess / (n * slope), slope

    # The log mass is concave, so no tangent's root is past the true one.
    here, step = start, math.copysign(0.3, tangent(start)[0])
    while tangent(here)[1] <= limit and (there := min(max(here + step, -_REACH), _REACH)) != here:
        if tangent(there)[0] * step <= 0:
            here = brentq(lambda at: tangent(at)[0], here, there, xtol=0.05)
            break
        here, step = there, 2 * step
    return (*tangent(here)[1:], here)

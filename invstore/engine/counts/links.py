"""Links Ψ from a latent value to a probability. Each has Ψ(−u) = 1 − Ψ(u)."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats


class Link(ABC):
    # The c for which Ψ(u/√(1 + c·v)) is, or is nearly, the mean of Ψ(u + √v·Z).
    flattening: ClassVar[float]

    @abstractmethod
    def probability(self, u: Floats) -> Floats:
        """Ψ(u)."""

    @abstractmethod
    def evaluate(self, u: Floats, successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
        """The binomial log likelihood of each row of u, and its slope in each entry."""

    @abstractmethod
    def bend(self, u: Floats, successes: Floats, trials: Floats) -> Floats:
        """Minus the second derivative in each entry."""


class Logistic(Link):
    flattening = 0.43

    def probability(self, u: Floats) -> Floats:
        return np.asarray(np.exp(-np.logaddexp(0, -u)))

    def evaluate(self, u: Floats, successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
        # With t = tanh(u/2), log Ψ(±u) = ±u/2 − |u|/2 + log(1 + |t|) − log 2.
        excess = successes - trials / 2
        half = u / 2
        t = np.tanh(half)
        value = u @ excess - np.abs(half, out=half) @ trials
        value += np.log1p(np.abs(t, out=half), out=half) @ trials
        t *= -trials / 2
        t += excess
        return value - math.log(2) * trials.sum(), t

    def bend(self, u: Floats, successes: Floats, trials: Floats) -> Floats:
        return trials * self.probability(u) * self.probability(-u)


class Probit(Link):
    flattening = 1.0

    def probability(self, u: Floats) -> Floats:
        from scipy.special import ndtr

        return np.asarray(ndtr(u))

    def evaluate(self, u: Floats, successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
        likely = np.where(u >= 0, successes, trials - successes)
        (log_tail, log_bulk), (tail_slope, bulk_slope) = _normal_tails(np.abs(u))
        unlikely = trials - likely
        value = np.vecdot(likely, log_bulk) + np.vecdot(unlikely, log_tail)
        return value, np.where(u >= 0, 1, -1) * (likely * bulk_slope - unlikely * tail_slope)

    def bend(self, u: Floats, successes: Floats, trials: Floats) -> Floats:
        likely, size = np.where(u >= 0, successes, trials - successes), np.abs(u)
        tail, bulk = _normal_tails(size)[1]
        bends = bulk * (bulk + size), tail * (tail - size).clip(min=0)
        return np.asarray(likely * bends[0] + (trials - likely) * bends[1])


def _normal_tails(a: Floats) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    """The logarithms of Φ(−a) and Φ(a), and the normal density over each, for a ≥ 0."""
    from scipy.special import erfcx

    scaled, exponent = erfcx(a * math.sqrt(0.5)) / 2, -a * a / 2
    bell, height = np.exp(exponent), 1 / math.sqrt(2 * math.pi)
    tail = scaled * bell
    logs = np.log(scaled) + exponent, np.log1p(-tail)
    return logs, (height / scaled, height * bell / (1 - tail))


LINKS: dict[str, Link] = {"logistic": Logistic(), "probit": Probit()}

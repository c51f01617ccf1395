"""Links Ψ from a latent value to a probability. Each has Ψ(−u) = 1 − Ψ(u)."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats

_ROOT_2PI = math.sqrt(2 * math.pi)
_FAR = -10.0  # Below it Φ needs a slower formula, which cannot underflow.


class Link(ABC):
    # The c for which Ψ(u/√(1 + c·v)) is, or is nearly, the mean of Ψ(u + √v·Z).
    flattening: ClassVar[float]

    @abstractmethod
    def probability(self, u: Floats) -> Floats:
        """Ψ(u)."""

    @abstractmethod
    def logarithm(self, u: Floats) -> tuple[Floats, Floats]:
        """log Ψ(u), and its slope."""

    @abstractmethod
    def bend(self, u: Floats) -> Floats:
        """Minus the second derivative of log Ψ."""


class Logistic(Link):
    flattening = 0.43

    def probability(self, u: Floats) -> Floats:
        return np.exp(self.logarithm(u)[0])

    def logarithm(self, u: Floats) -> tuple[Floats, Floats]:
        # In place, since the chains spend most of their time here.
        work, value = np.copysign(u, -1), np.minimum(u, 0)
        value -= np.log1p(np.exp(work, out=work), out=work)
        return value, np.exp(np.subtract(value, u, out=work), out=work)

    def bend(self, u: Floats) -> Floats:
        return self.probability(u) * self.probability(-u)


class Probit(Link):
    flattening = 1.0

    def probability(self, u: Floats) -> Floats:
        from scipy.special import ndtr

        return np.asarray(ndtr(u))

    def logarithm(self, u: Floats) -> tuple[Floats, Floats]:
        from scipy.special import erfcx

        value = np.log(self.probability(near := np.maximum(u, _FAR)))
        slope = np.exp(-0.5 * near**2 - value) / _ROOT_2PI
        if (far := u < _FAR).any():
            ratio = erfcx(-u[far] / math.sqrt(2)) / 2
            value[far], slope[far] = np.log(ratio) - u[far] ** 2 / 2, 1 / (_ROOT_2PI * ratio)
        return value, slope

    def bend(self, u: Floats) -> Floats:
        slope = self.logarithm(u)[1]
        return (slope * (slope + u)).clip(0, 1)


LINKS: dict[str, Link] = {"logistic": Logistic(), "probit": Probit()}

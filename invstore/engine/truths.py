"""True functions f0, by their coefficients in the operator's basis."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from invstore.engine.part import Part, Role, Signed
from invstore.engine.sequences.coefficients import Coefficients, Spikes, Wave

Amplitude = Annotated[Signed, Field(description="A factor on every coefficient.")]


class Truth(Part):
    """A family of functions, indexed by their smoothness β."""

    @abstractmethod
    def coefficients(self, beta: float, dimension: int) -> Coefficients:
        """f0_1, f0_2, …"""

    def holder(self, beta: float, dimension: int) -> float:
        """The Hölder order of f0, which is continuous if this is positive."""
        return beta - dimension / 2

    def sobolev(self, beta: float) -> float:
        """f0 is in H_s for every s below this."""
        return beta


class Power(Truth):
    """f0_k = amplitude·k^(−β/d−½), which is in H_s for every s < β."""

    kind = "power"

    amplitude: Amplitude = 1.0

    def coefficients(self, beta: float, dimension: int) -> Wave:
        return Wave(lambda k: self.amplitude * k ** (-beta / dimension - 0.5))


class Oscillating(Power):
    """f0_k = amplitude·k^(−β/d−½)·sin k."""

    kind = "oscillating"

    def coefficients(self, beta: float, dimension: int) -> Wave:
        return Wave(super().coefficients(beta, dimension).envelope, frequency=1.0, phase=-1j)


class Lacunary(Truth):
    """f0_k = amplitude·2^(−jβ/d) at k = 2^j + 1, and zero elsewhere: continuous for every β."""

    kind = "lacunary"

    amplitude: Amplitude = 1.0

    def coefficients(self, beta: float, dimension: int) -> Spikes:
        # Past 2^64 the terms are lumped in one, with their sum of squares.
        j = np.arange(65)
        values = self.amplitude * 2 ** (-j * beta / dimension)
        values[-1] /= np.sqrt(1 - 4 ** (-beta / dimension))
        return Spikes(2 ** j.astype(object) + 1, values)

    def holder(self, beta: float, dimension: int) -> float:
        return beta


class Listed(Truth):
    """f0_k = values[k − 1], and zero past the end of the list."""

    kind = "coefficients"

    values: list[Signed] = Field(min_length=1, description="The leading coefficients.")

    def coefficients(self, beta: float, dimension: int) -> Spikes:
        return Spikes(np.arange(1, len(self.values) + 1), np.array(self.values))

    def holder(self, beta: float, dimension: int) -> float:
        return np.inf

    def sobolev(self, beta: float) -> float:
        return np.inf


TRUTHS = Role(Truth, [Power, Oscillating, Lacunary, Listed])

"""True functions f0, by their coefficients in the operator's basis."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from invstore.engine.part import Part, Signed
from invstore.engine.sequences import Coefficients, Spikes, Wave

Amplitude = Annotated[Signed, Field(description="A factor on every coefficient.")]


class Truth(Part):
    """A family of functions, indexed by their smoothness β."""

    @abstractmethod
    def coefficients(self, beta: float) -> Coefficients:
        """f0_1, f0_2, …"""

    def holder(self, beta: float) -> float:
        """The Hölder order of f0, which is continuous if this is positive."""
        return beta - 0.5


class Power(Truth):
    """f0_k = amplitude·k^(−β−½), which is in H_s for every s < β."""

    kind = "power"

    amplitude: Amplitude = 1.0

    def coefficients(self, beta: float) -> Wave:
        return Wave(lambda k: self.amplitude * k ** (-beta - 0.5))


class Oscillating(Power):
    """f0_k = amplitude·k^(−β−½)·sin k."""

    kind = "oscillating"

    def coefficients(self, beta: float) -> Wave:
        return Wave(super().coefficients(beta).envelope, frequency=1.0, phase=-1j)


class Listed(Truth):
    """f0_k = values[k − 1], and zero past the end of the list."""

    kind = "coefficients"

    values: list[Signed] = Field(min_length=1, description="The leading coefficients.")

    def coefficients(self, beta: float) -> Spikes:
        return Spikes(np.arange(1, len(self.values) + 1), np.array(self.values))

    def holder(self, beta: float) -> float:
        return np.inf


TRUTHS = (Power, Oscillating, Listed)

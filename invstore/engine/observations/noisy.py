"""What all data with Gaussian noise have in common."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from invstore.engine.arrays import Floats
from invstore.engine.data import Carrier, Data, Linear


@dataclass(frozen=True, kw_only=True)
class Noisy(Data):
    sigma: float

    @property
    def noise_sd(self) -> float:
        return self.sigma / math.sqrt(self.n)

    @property
    def tolerance(self) -> float:
        """An error in Af0 that is lost in the noise, and in the prediction error."""
        terms = self.operator.optimal_terms(self.n, self.beta)
        return self.sigma * min(2e-3, 0.04 * math.sqrt(terms / self.n))

    def linear(
        self, matrix: Floats, signal: Floats, rest: float, carrier: Callable[[], Carrier]
    ) -> Linear:
        return Linear(
            matrix=matrix, signal=signal, rest=rest, noise_sd=self.noise_sd, carrier=carrier
        )

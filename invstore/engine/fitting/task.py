"""What a fit under a study's prior is given, besides that prior."""

from dataclasses import dataclass

from invstore.engine.arrays import Floats, spread_out
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.operators import Operator


@dataclass(frozen=True, kw_only=True)
class Task:
    data: Measurements
    offset: bool  # Whether it is free. If so, y has a weighted mean of zero.
    free_scale: bool
    sigma: float  # A guess, or 1 if it is known.
    terms: int  # At least so many are needed to follow the data.

    @property
    def least_sigma(self) -> float:
        """An unknown σ has the prior 1/σ from here on: at zero, f would fit any data."""
        return self.sigma / 5


def probes(operator: Operator, count: int) -> Floats:
    """Points all over the domain, at which to see whether more terms would change f."""
    u = spread_out(0, count, operator.dimension)
    return operator.domain.place(u if operator.dimension > 1 else u[:, 0])

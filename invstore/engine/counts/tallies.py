"""A design as numbers of trials at no more than `FINEST` points."""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, Ints, spread_out
from invstore.engine.counts.data import FINEST, truth_at
from invstore.engine.data import BetaLaw, Data, Sample
from invstore.engine.designs import Design
from invstore.engine.memory import remembered
from invstore.engine.observations import Points, Scattered
from invstore.engine.operators import Operator
from invstore.engine.operators.classical import Identity
from invstore.engine.sequences.coefficients import Coefficients

# One point for each cell. At the midpoints, the finest waves of a lacunary truth would be in phase.
_SITES = Points((np.arange(FINEST) + spread_out(0, FINEST, 1)[:, 0]) / FINEST)


@dataclass(frozen=True)
class Tally(Sample):
    x: Floats
    counts: Floats
    law: BetaLaw | None = None
    cells: Ints | None = None  # If the points are the sites of cells, which ones.

    @classmethod
    def of(cls, x: Floats, law: BetaLaw | None = None) -> Tally:
        distinct, counts = np.unique(x, return_counts=True)
        return cls(distinct, 1.0 * counts, law)

    @classmethod
    def drawn(cls, design: Design, n: int, rng: np.random.Generator) -> Tally:
        """A design with a law needs no pass over its points, so that n may be of any size."""
        if design.law and design.is_random:
            counts = rng.multinomial(n, cell_masses(design.law))
        elif design.law and n > FINEST:
            below = cell_masses(design.law).cumsum()
            counts = np.diff(np.round(n * (below / below[-1])), prepend=0).astype(np.int64)
        else:
            x = design.sample(Identity(), n, rng).points(Identity())
            if n <= FINEST:
                return cls.of(x, design.law)
            counts = np.histogram(x, FINEST, (0, 1))[0]
        cells = np.flatnonzero(counts)
        return cls(_SITES.x[cells], 1.0 * counts[cells], design.law, cells)

    def values(self, truth: Coefficients) -> Floats:
        if self.cells is None:
            return truth_at(truth, Points(self.x))
        return np.asarray(truth_at(truth, _SITES)[self.cells])

    def points(self, operator: Operator) -> Floats:
        return self.x.repeat(self.counts.astype(np.int64))

    def observe(self, operator: Operator, truth: Coefficients, beta: float, sigma: float) -> Data:
        points = Points(self.x, self.counts / self.counts.sum())
        return Scattered(
            operator=operator, truth=truth, beta=beta, n=self.x.size, sigma=sigma, points=points
        )


@remembered
def cell_masses(law: BetaLaw) -> Floats:
    from scipy.special import betainc

    return np.asarray(np.diff(betainc(*law, np.linspace(0, 1, FINEST + 1))).clip(min=0))

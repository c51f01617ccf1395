"""What a sample from a density and binary outcomes have in common."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from invstore.engine.arrays import Floats, Ints, chunks, first
from invstore.engine.bases.basis import System
from invstore.engine.data import Data, Linear
from invstore.engine.memory import remembered
from invstore.engine.sequences.coefficients import Coefficients

if TYPE_CHECKING:
    from invstore.engine.sampling.inference import Observation

# Simulated data are drawn on so many equal cells, whatever the prior.
FINEST = 2**16
# Real data are pooled this finely at least, which moves a posterior mean by under 1% of its sd.
_LEAST_FOR_REAL = 2**12


@dataclass(frozen=True, kw_only=True, eq=False)
class Counts(Data):
    """`counts[i]` observations at each of the increasing points `x[i]` of [0, 1].

    Real data have no truth: `truth` is zero and `beta` is NaN.
    """

    is_gaussian: ClassVar[bool] = False

    x: Floats
    counts: Floats

    def likelihood(self, basis: System, terms: int) -> Linear:
        raise TypeError("counts have no Gaussian likelihood")

    @abstractmethod
    def observation(self, basis: System) -> "Observation":
        """The data as they bear on a series in this basis."""

    def cells(self, terms: int) -> int:
        """How many equal cells keep all that the data say about this many terms.

        Moving each point to the middle of its cell adds noise, which must stay under 0.5% of the
        error.
        """
        real = _LEAST_FOR_REAL if math.isnan(self.beta) else 0
        return max(self.nodes(terms), _power_of_two(96 * math.sqrt(terms)), real)

    def nodes(self, terms: int) -> int:
        """How many equal cells integrate a function of this many terms to 0.5% of the error."""
        return _power_of_two(max(128, 4 * terms, 24 * (self.n / terms) ** 0.25))

    def pooled(self, edges: Floats, values: Floats) -> Floats:
        """The sum of the values at the points of each cell."""
        ends: Ints = np.append(np.searchsorted(self.x, edges[:-1]), self.x.size)
        return np.where(np.diff(ends), np.add.reduceat(np.append(values, 0), ends[:-1]), 0)


def _power_of_two(least: float) -> int:
    return min(FINEST, int(2 ** math.ceil(math.log2(least))))


@remembered
def edges_for(basis: System, terms: int, cells: int) -> Floats:
    """Equal cells, halved wherever the basis is finer than on average, as polynomials are at 0."""
    edges, k = np.linspace(0, 1, cells + 1), first(terms)
    middles, width = (edges[1:] + edges[:-1]) / 2, 1 / cells
    while middles.size and width > 1 / FINEST:
        values = (basis.values(middles[part], k) for part in chunks(middles.size, terms))
        crowding = np.concatenate([np.vecdot(rows, rows) for rows in values]) * width
        middles, width = middles[crowding > 2.1 * terms / cells], width / 2
        edges = np.union1d(edges, middles)
        middles = np.concatenate([middles - width / 2, middles + width / 2])
    return edges


@remembered
def centred(truth: Coefficients) -> Coefficients:
    """The truth less its constant."""
    return truth.times(lambda k: 1.0 * (k > 1))

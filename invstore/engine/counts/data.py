"""What a sample from a density and binary outcomes have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.basis import System
from invstore.engine.data import Data, Linear
from invstore.engine.memory import remembered
from invstore.engine.observations import Points
from invstore.engine.operators.classical import Identity
from invstore.engine.sampling.inference import Observation
from invstore.engine.sequences.coefficients import Coefficients

# Simulated data are drawn on so many equal cells, whatever the prior.
FINEST = 2**16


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
    def observation(self, basis: System) -> Observation:
        """The data as they bear on a series in this basis."""

    def hides(self, terms: int) -> bool:
        """Whether the truth has more signal past these terms than the noise has in them."""
        return self.n * self.information * self.truth.energy(np.ones_like, terms) > terms

    @property
    def information(self) -> float:
        """Of one observation, on a coefficient of a truth that is near zero."""
        return 1.0


@remembered
def truth_at(truth: Coefficients, points: Points) -> Floats:
    return Identity().basis.series(points.x, truth, np.ones_like, 1e-9)


@remembered
def centred(truth: Coefficients) -> Coefficients:
    """The truth less its constant."""
    return truth.times(lambda k: 1.0 * (k > 1))

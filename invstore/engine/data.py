"""What a model hands to inference."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.basis import System
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.noise import Noise
from invstore.engine.operators import Operator
from invstore.engine.sequences.coefficients import Coefficients

type BetaLaw = tuple[float, float]


class Carrier(ABC):
    """Carries the noise that all bases share to the coordinates of one `Linear`."""

    width: int  # How many coordinates of that noise it reads.

    @abstractmethod
    def __call__(self, noise: Noise) -> Floats:
        """The Z of each seed, a row a seed."""


@dataclass(frozen=True, kw_only=True)
class Linear:
    """All that Gaussian data say about the first K coefficients f of a basis.

    The data are u = matrix·f + noise_sd·Z, in at most K independent coordinates, scaled so that
    ‖Af − Af0‖² at the design points is |matrix·f − signal|² + rest.
    """

    matrix: Floats  # Upper triangular.
    signal: Floats  # u without its noise.
    rest: float  # The square of the part of Af0 that these K functions cannot make.
    noise_sd: float
    carrier: Callable[[], Carrier]  # Made when it is first needed. A norm never needs it.

    @cached_property
    def project(self) -> Carrier:
        return self.carrier()

    @property
    def width(self) -> int:
        return self.project.width

    @property
    def hides(self) -> bool:
        """Whether there is more signal past these terms than the noise has in them."""
        return bool(self.rest > self.matrix.shape[1] * self.noise_sd**2)

    def leading(self, terms: int) -> Linear:
        """The same for fewer terms, whose noise is the first of these coordinates."""
        later = self.signal[terms:]
        return replace(
            self,
            matrix=self.matrix[:terms, :terms],
            signal=self.signal[:terms],
            rest=self.rest + float(later @ later),
        )

    def observe(self, noise: Noise) -> Floats:
        return self.signal + self.noise_sd * self.project(noise)


class Sample(ABC):
    """The points of a design, for one n and, if they are random, one seed."""

    law: BetaLaw | None  # Of each coordinate, as n grows.

    @abstractmethod
    def points(self, operator: Operator) -> Floats:
        """x_1, …, x_n."""

    @abstractmethod
    def observe(self, operator: Operator, truth: Coefficients, beta: float, sigma: float) -> Data:
        """Y_i = Af0(x_i) + σ Z_i."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Data(ABC):
    """n observations of the truth, as a function of the noise. They never see the prior."""

    is_gaussian: ClassVar[bool] = True  # Whether `likelihood` describes them.

    operator: Operator
    truth: Coefficients  # In the operator's basis.
    beta: float
    n: int
    sample: Sample | None = None  # Where they were observed, if at points.

    def decoupled(self, basis: System) -> Decoupled | None:
        """The data as independent numbers, if they are that in this basis."""
        return None

    @abstractmethod
    def likelihood(self, basis: System, terms: int) -> Linear:
        """What the data say about the first coefficients in any basis."""

    @property
    def least_error(self) -> float:
        """About the L² error that the best estimate makes."""
        terms = round(self.operator.optimal_terms(self.n, self.beta))
        return math.sqrt(self.truth.energy(np.ones_like, terms) + terms / self.n)

    def truth_values(self, x: Floats, tolerance: float = 0.0) -> Floats:
        """f0(x), to the tolerance or to a thousandth of the least error."""
        tolerance = max(tolerance, 1e-3 * self.least_error)
        return self.operator.basis.series(x, self.truth, np.ones_like, tolerance)

    def truth_image(self, x: Floats, tolerance: float = 3e-4) -> Floats:
        """Af0(x). The tolerance matters only where the series has no closed sum, as for d > 1."""
        return self.operator.series(self.truth, x, tolerance)

"""A likelihood, as the sampler sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats


class Likelihood(ABC):
    """A smooth function of the first K coefficients f."""

    is_quadratic: ClassVar[bool] = False  # Whether the log likelihood is.

    @abstractmethod
    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        """The log likelihood of each row of f, and its gradient."""

    @abstractmethod
    def information(self, f: Floats) -> Floats:
        """Minus the Hessian at one f, or a positive semi-definite matrix that is close to it."""

    def blurred(self, variance: float) -> "Likelihood":
        """The likelihood when later terms, too rough to be resolved, add this variance to f(x)."""
        return self


@dataclass(frozen=True)
class LeastSquares(Likelihood):
    """observed = matrix·f + Z, with standard normal Z."""

    is_quadratic = True

    matrix: Floats
    observed: Floats

    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        residual = self.observed - f @ self.matrix.T
        return -np.vecdot(residual, residual) / 2, residual @ self.matrix

    def information(self, f: Floats) -> Floats:
        return self._gram

    @cached_property
    def _gram(self) -> Floats:
        return self.matrix.T @ self.matrix

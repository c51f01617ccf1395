"""Laws of a series prior's coefficients. A new one needs only its log density."""

import math
from abc import abstractmethod
from functools import cache
from typing import ClassVar

import numpy as np
from pydantic import Field

from invstore.engine.arrays import Floats
from invstore.engine.part import Part, Role
from invstore.engine.streams import CHAIN


class Law(Part):
    """A density on the line with mean zero and a finite variance, smooth except perhaps at 0."""

    random_streams: ClassVar[tuple[str, ...]] = CHAIN
    is_gaussian: ClassVar[bool] = False

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """Up to a constant."""


class Normal(Law):
    """The standard normal law."""

    kind = "gaussian"
    is_gaussian = True
    random_streams = ()

    def log_density(self, x: Floats) -> Floats:
        return -(x**2) / 2


class Laplace(Law):
    """The density ½ exp(−|x|)."""

    kind = "laplace"

    def log_density(self, x: Floats) -> Floats:
        return -np.abs(x)


class ExponentialPower(Law):
    """The density proportional to exp(−|x|^q/q)."""

    kind = "exponential_power"

    q: float = Field(1.5, ge=0.5, le=8, description="The power: 1 is Laplace and 2 is Gaussian.")

    def log_density(self, x: Floats) -> Floats:
        return -(np.abs(x) ** self.q) / self.q


class Student(Law):
    """Student's t law."""

    kind = "student"

    df: float = Field(3.0, ge=2.5, le=1000, description="The degrees of freedom.")

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(-(self.df + 1) / 2 * np.log1p(x**2 / self.df))


@cache
def constants(law: Law) -> tuple[float, float]:
    """The logarithm of the integral of exp(log_density), and the law's variance."""
    x, step = np.exp(np.arange(-640, 960) / 16), 1 / 16
    mass = step * x * (np.exp(law.log_density(x)) + np.exp(law.log_density(-x)))
    return math.log(mass.sum()), float(mass @ x**2 / mass.sum())


LAWS = Role(Law, [Normal, Laplace, ExponentialPower, Student])

"""A prior as inference sees it: f_k = scales(θ, k)·ξ_k, with independent ξ_k and a random θ."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, Ranks
from invstore.engine.bases.basis import System
from invstore.engine.laws import Law, Normal
from invstore.engine.operators import Operator
from invstore.engine.sequences.sums import tail_sum


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    basis: System
    operator: Operator
    law: Law = field(default_factory=Normal)  # Of the ξ_k.

    def _fixed(self, scales: RankFunction) -> Fixed:
        return Fixed(basis=self.basis, operator=self.operator, law=self.law, scales=scales)


@dataclass(frozen=True, kw_only=True)
class Fixed(Hierarchy):
    """No hyperparameter."""

    scales: RankFunction

    def variances(self, k: Ranks) -> Floats:
        return self.scales(k) ** 2

    def tail(self, terms: int) -> float:
        """The sum of the squared scales past this many terms."""
        return tail_sum(self.variances, terms + 1)


@dataclass(frozen=True, kw_only=True)
class Continuous(Hierarchy):
    """A hyperparameter, written as a function of a θ that ranges over the whole line.

    The posterior density of θ is then smooth and falls quickly at both ends, so that the
    trapezoid rule integrates it to any accuracy.
    """

    variable: str  # The dataset's name for the posterior mean of the hyperparameter.
    value: Callable[[Floats], Floats]  # The hyperparameter at θ.
    log_density: Callable[[Floats], Floats]  # Of θ, normalised.
    scales: Callable[[float, Ranks], Floats]
    span: tuple[float, float]  # Outside it, θ has no mass or changes nothing more.
    step: float  # The widest spacing that resolves how the prior changes with θ.
    empirical: bool  # Whether to maximise the evidence, and not to integrate.

    def given(self, theta: float) -> Fixed:
        return self._fixed(lambda k: self.scales(theta, k))

    @property
    def is_scale(self) -> bool:
        """Whether θ only multiplies all the scales by one factor."""
        one, other = (self.scales(theta, 2.0 ** np.arange(13)) for theta in (0, 1))
        return np.allclose(one * other[0], other * one[0], rtol=1e-9, atol=0)

    def log_weights(self, thetas: Floats) -> Floats:
        """The prior mass of each point of an even lattice."""
        return np.asarray(self.log_density(thetas) + np.log(thetas[1] - thetas[0]))


@dataclass(frozen=True, kw_only=True)
class Truncated(Hierarchy):
    """The first M terms, with p(M) ∝ exp(−penalty·M) on M ≥ 1, or with M = `terms`."""

    variable: ClassVar[str] = "posterior_terms"
    empirical: ClassVar[bool] = False

    scales: RankFunction
    penalty: float
    terms: int | None

    def log_weights(self, terms: Ranks) -> Floats:
        if self.terms:
            return np.where(terms == self.terms, 0, -np.inf)
        return np.asarray(np.log(-np.expm1(-self.penalty)) - self.penalty * (terms - 1))

    def given(self, terms: float) -> Fixed:
        return self._fixed(lambda k: self.scales(np.minimum(k, terms)) * (k <= terms))

    def value(self, terms: Floats) -> Floats:
        return terms


def hyperparameter(prior: Continuous | Truncated) -> str:
    return prior.variable.removeprefix("posterior_")

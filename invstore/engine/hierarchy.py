"""A prior as inference sees it: f_k = scales(θ, k)·ξ_k, with independent ξ_k and a random θ."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, Ranks
from invstore.engine.bases.basis import System
from invstore.engine.laws import Law, Normal


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    basis: System
    law: Law = field(default_factory=Normal)  # Of the ξ_k.


@dataclass(frozen=True, kw_only=True)
class Fixed(Hierarchy):
    """No hyperparameter."""

    scales: RankFunction

    def variances(self, k: Ranks) -> Floats:
        return self.scales(k) ** 2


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
    empirical: bool  # Whether to maximise the evidence, and not to integrate.

    def given(self, theta: float) -> Fixed:
        return Fixed(basis=self.basis, law=self.law, scales=lambda k: self.scales(theta, k))


@dataclass(frozen=True, kw_only=True)
class Truncated(Hierarchy):
    """The first M terms, with p(M) ∝ exp(−penalty·M) on M ≥ 1, or with M = `terms`."""

    variable: ClassVar[str] = "posterior_terms"

    scales: RankFunction
    penalty: float
    terms: int | None

    def log_prior(self, terms: Ranks) -> Floats:
        if self.terms:
            return np.where(terms == self.terms, 0, -np.inf)
        return np.asarray(np.log(-np.expm1(-self.penalty)) - self.penalty * (terms - 1))

    def given(self, terms: float) -> Fixed:
        return Fixed(basis=self.basis, law=self.law, scales=lambda k: self.scales(k) * (k <= terms))

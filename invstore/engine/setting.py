"""A setting: everything about a configuration except its sample size."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from invstore.engine.designs import DESIGNS, Design
from invstore.engine.formulas import VARIABLES, Formula
from invstore.engine.memory import remembered
from invstore.engine.models import MODELS, Model
from invstore.engine.norms import NORMS, Norm
from invstore.engine.operators import OPERATORS, Operator
from invstore.engine.part import Role, nested
from invstore.engine.priors import PRIORS
from invstore.engine.priors.prior import Prior
from invstore.engine.sequences.coefficients import Coefficients
from invstore.engine.truths import TRUTHS, Truth

# Raised whenever a change outside the parts changes a stored number.
VERSION = 1

KINDS = {
    "model": MODELS,
    "operator": OPERATORS,
    "design": DESIGNS,
    "truth": TRUTHS,
    "norm": NORMS,
    "prior": PRIORS,
}


def inner_roles() -> dict[str, Role]:
    """The parts inside parts, by the name of their parameter."""
    parts = (part for role in KINDS.values() for part in role.values())
    return {name: role for part in parts for name, role in nested(part).items()}


@dataclass(frozen=True, kw_only=True)
class Setting:
    model: Model
    operator: Operator
    design: Design
    truth: Truth
    norm: Norm
    prior: Prior
    beta: float
    sigma: float
    level: float
    outside: float | str | None = None  # A radius, or a formula for one.

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Setting:
        """The setting with these numbers, and these tables of a kind and its parameters."""
        return cls(**{**plain, **{key: role.build(plain[key]) for key, role in KINDS.items()}})

    @property
    def coefficients(self) -> Coefficients:
        """The truth in the operator's basis: one object for all n, so that caches know it."""
        return _coefficients(self.truth, self.beta, self.operator.dimension)

    @property
    def noise_key(self) -> str:
        """Settings with one key meet the same noise, for a given n and seed."""
        return f"{self.model.kind}/{self.design.kind}/{self.operator.dimension}"

    @property
    def variables(self) -> tuple[str, ...]:
        """Those of the dataset that its cells have."""
        own = self.prior.variables(self)
        if self.outside is not None and "radius" in own:
            own = (*own, "mass_outside")
        if self.unmet():
            return own
        return (*own, *self.model.variables, *["ess"] * self.prior.needs_chain(self))

    def outside_at(self, n: int) -> float | None:
        """The radius outside which the posterior mass is measured, if one is declared."""
        if not isinstance(self.outside, str):
            return self.outside
        return Formula(self.outside, VARIABLES)(n=n, beta=self.beta, d=self.operator.dimension)

    def unmet(self) -> str | None:
        """Why the setting is not applicable, or None if it is."""
        return self._unmet

    @cached_property
    def _unmet(self) -> str | None:
        reasons = (getattr(self, role).unmet(self) for role in KINDS)
        return next((reason for reason in reasons if reason), None)


@remembered
def _coefficients(truth: Truth, beta: float, dimension: int) -> Coefficients:
    return truth.coefficients(beta, dimension)

"""A setting: everything about a configuration except its sample size."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from invstore.engine.designs import DESIGNS, Design
from invstore.engine.models import MODELS, Model
from invstore.engine.norms import NORMS, Norm
from invstore.engine.operators import OPERATORS, Operator
from invstore.engine.part import Part
from invstore.engine.priors import PRIORS, Prior
from invstore.engine.truths import TRUTHS, Truth

# Raised whenever a change outside the parts changes a stored number.
VERSION = 1

_ROLES: dict[str, tuple[type[Part], ...]] = {
    "model": MODELS,
    "operator": OPERATORS,
    "design": DESIGNS,
    "truth": TRUTHS,
    "norm": NORMS,
    "prior": PRIORS,
}
KINDS = {role: {part.kind: part for part in parts} for role, parts in _ROLES.items()}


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

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Setting":
        """The setting with these numbers, and these tables of a kind and its parameters."""
        fields = dict(plain)
        for role, kinds in KINDS.items():
            parameters = dict(plain[role])
            fields[role] = kinds[parameters.pop("kind")](**parameters)
        return cls(**fields)

    @property
    def noise_key(self) -> str:
        """Settings with one key meet the same noise, for a given n and seed."""
        return f"{self.model.kind}/{self.design.kind}"

    def unmet(self) -> str | None:
        """Why the setting is not applicable, or None if it is."""
        reasons = (getattr(self, role).unmet(self) for role in KINDS)
        return next((reason for reason in reasons if reason), None)

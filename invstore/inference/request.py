"""What a user asked of `fit`, other than the data."""

from dataclasses import dataclass
from typing import Any

from invstore.engine.models import Model
from invstore.engine.operators import Operator
from invstore.engine.priors.prior import Prior
from invstore.inference.columns import Spelling


@dataclass(frozen=True, kw_only=True)
class Request:
    model: Model
    operator: Operator
    prior: Prior | None
    has_basis: bool  # Whether the user set that of the prior.
    has_scale: bool
    domain: Any
    offset: float | None
    per: str | None
    level: float
    spelling: Spelling

    @property
    def label(self) -> str:
        return f"{self.prior.kind if self.prior else 'default'} prior"

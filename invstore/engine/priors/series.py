"""Priors and estimators with finitely many terms."""

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from invstore.engine.bases.basis import Eigen, System
from invstore.engine.data import Data
from invstore.engine.hierarchy import Hierarchy, Truncated
from invstore.engine.laws import LAWS, Law, Normal
from invstore.engine.norms import Norm
from invstore.engine.operators import Operator
from invstore.engine.posterior import DISTANCES
from invstore.engine.priors.prior import BasisChoice, Expansion, Prior
from invstore.engine.projection import Projection

if TYPE_CHECKING:
    from invstore.engine.setting import Setting

_MOST_TERMS = 2**22
Count = Annotated[int, Field(ge=1, le=_MOST_TERMS)]


def count_or(*words: str) -> BeforeValidator:
    """Gives one message for a parameter that is a `Count` or one of these words."""

    def check(value: object) -> object:
        if value in words or (type(value) is int and 1 <= value <= _MOST_TERMS):
            return value
        choices = " or ".join(f'"{word}"' for word in words)
        raise ValueError(f"give {choices} or a count from 1 to {_MOST_TERMS:,}, not {value!r}")

    return BeforeValidator(check)


def number_of_terms(terms: int | Literal["optimal"], data: Data) -> int:
    if terms != "optimal":
        return terms
    return max(1, round(data.operator.optimal_terms(data.n, data.beta)))


class Series(Expansion):
    """f = Σ f_k e_k over k ≤ M, where f_k is scale·k^(−decay) times a draw from a law."""

    kind = "series"
    random_streams = ()  # Its law has its own.

    coefficients: Annotated[Law, LAWS] = Field(Normal(), description="The law of the draws.")
    terms: Annotated[Count | Literal["random", "optimal"], count_or("random", "optimal")] = Field(
        "random", description="M: a number, random, or n^(d/(2β+2γ+d)) if optimal."
    )
    penalty: float = Field(1.0, ge=1e-3, le=1e3, description="p(M) ∝ exp(−penalty·M) on M ≥ 1.")
    decay: float = Field(0.0, ge=-5, le=20, description="How fast the scales of the f_k fall.")

    def variables(self, setting: Setting) -> tuple[str, ...]:
        return (*DISTANCES, Truncated.variable) if self.terms == "random" else DISTANCES

    def needs_chain(self, setting: Setting) -> bool:
        """With more terms than observations a cell needs one too, and then reports `ess`."""
        model, norm = setting.model, setting.norm
        if self.coefficients.is_gaussian or not model.is_gaussian:
            return super().needs_chain(setting)
        least = model.sizes(setting.design, setting.operator).least
        data = model.simulate(setting, least, np.random.default_rng(0))
        decoupled = data.decoupled(self.system(setting.operator))
        return not (decoupled and (norm.weights(data) or not norm.is_quadratic))

    def hierarchy(self, data: Data) -> Truncated:
        return Truncated(
            basis=self.basis.on(data.operator),
            operator=data.operator,
            law=self.coefficients,
            scales=lambda k: self.scale * k**-self.decay,
            penalty=self.penalty,
            terms=None if self.terms == "random" else number_of_terms(self.terms, data),
        )


class Galerkin(Prior):
    """Least squares on the first terms: the frequentist yardstick. It has no posterior."""

    kind = "galerkin"

    basis: BasisChoice = Eigen()
    terms: Annotated[Count | Literal["optimal"], count_or("optimal")] = Field(
        "optimal", description="A number, or n^(d/(2β+2γ+d)) if optimal."
    )

    def variables(self, setting: Setting) -> tuple[str, ...]:
        return "error", "prediction_error"

    def system(self, operator: Operator) -> System:
        return self.basis.on(operator)

    def infer(self, data: Data, norm: Norm) -> Projection:
        space = Hierarchy(basis=self.basis.on(data.operator), operator=data.operator)
        return Projection(space, number_of_terms(self.terms, data), data, norm)

    def unmet(self, setting: Setting) -> str | None:
        if not setting.model.is_gaussian:
            return f"galerkin is least squares, which the model {setting.model.kind} does not fit"
        return self.basis.unmet(setting)

"""What a theorem says about one variable."""

from dataclasses import dataclass
from enum import Enum


class Target(Enum):
    """The quantities that have rates, each with the variables that measure it."""

    DISTANCE = ("radius", "error")
    SPREAD = ("spread", "credible_radius")
    PREDICTION = ("prediction_error",)
    RISK = ("excess_risk",)


@dataclass(frozen=True, kw_only=True)
class Rate:
    """A bound base^(−predicted)·(log n)^log_power, where the base is n or log n.

    Without a prediction, `source` names the assumption that fails.
    """

    predicted: float | None = None
    minimax: float | None = None
    log_power: float = 0.0
    base: str = "n"
    claim: str = ""
    source: str


def bound(exponent: float, source: str, *, adaptive: bool, log_power: float = 0.0) -> Rate:
    """A prediction, with its claim in the four terms of the notes."""
    precision = "up to logarithms" if log_power else "exact"
    reach = "adaptive" if adaptive else "pointwise in smoothness"
    claim = f"{precision}, {reach}"
    return Rate(predicted=exponent, log_power=log_power, claim=claim, source=source)

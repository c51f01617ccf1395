"""What a theorem says about one variable."""

from dataclasses import dataclass, replace
from enum import Enum


class Target(Enum):
    """The quantities that have rates, each with the variables that measure it."""

    RADIUS = ("radius",)
    ERROR = ("error",)
    SPREAD = ("spread", "credible_radius")
    PREDICTION = ("prediction_error",)
    RISK = ("excess_risk",)


@dataclass(frozen=True, kw_only=True)
class Rate:
    """The order base^(−predicted)·(log n)^log_power, where the base is n or log n.

    The `claim` begins with "exact" if both powers are sharp, with "up to logarithms" if only
    `predicted` is, and else with "an upper bound". A risk that oscillates counts at its peaks.
    Without a prediction, `source` names the assumption that fails.
    """

    predicted: float | None = None
    minimax: float | None = None
    log_power: float = 0.0
    base: str = "n"
    claim: str = ""
    source: str

    def annotated(self, remark: str) -> Rate:
        """With more said of the source, if there is a prediction."""
        return self if self.predicted is None else replace(self, source=self.source + remark)

    def as_bound(self) -> Rate:
        """With no claim that the variable falls as slowly as this."""
        if self.predicted is None:
            return self
        return replace(self, claim=f"an upper bound, {self.claim.partition(', ')[2]}")


def claim(precision: str, *, adaptive: bool) -> str:
    return f"{precision}, {'adaptive' if adaptive else 'pointwise in smoothness'}"


def bound(exponent: float, source: str, *, adaptive: bool, log_power: float = 0.0) -> Rate:
    """A sharp exponent, with a power of log n that is only an allowance."""
    claimed = claim("up to logarithms" if log_power else "exact", adaptive=adaptive)
    return Rate(predicted=exponent, log_power=log_power, claim=claimed, source=source)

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
    """A bound base^(−predicted)·(log n)^log_power, where the base is n or log n.

    Without a prediction, `source` names the assumption that fails.
    """

    predicted: float | None = None
    minimax: float | None = None
    log_power: float = 0.0
    base: str = "n"
    claim: str = ""
    source: str

    def withheld(self, reason: str) -> Rate:
        """No prediction, though the minimax rate stands."""
        return Rate(source=reason, minimax=self.minimax, base=self.base)

    def annotated(self, remark: str) -> Rate:
        """With more said of the source, if there is a prediction."""
        return self if self.predicted is None else replace(self, source=self.source + remark)


def bound(exponent: float, source: str, *, adaptive: bool, log_power: float = 0.0) -> Rate:
    """A prediction, with what it claims."""
    precision = "up to logarithms" if log_power else "exact"
    reach = "adaptive" if adaptive else "pointwise in smoothness"
    claim = f"{precision}, {reach}"
    return Rate(predicted=exponent, log_power=log_power, claim=claim, source=source)

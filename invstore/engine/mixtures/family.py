"""Gaussian posteriors on the same data, one for each value of a hyperparameter."""

from collections.abc import Callable
from dataclasses import dataclass

from invstore.engine.arrays import Floats
from invstore.engine.exact import Component
from invstore.engine.hierarchy import Continuous, Truncated
from invstore.engine.noise import Noise


@dataclass(frozen=True, kw_only=True)
class Family:
    prior: Continuous | Truncated
    thetas: Floats  # Evenly spaced.
    spreads: Floats  # Roughly, the total posterior variance at each.
    log_evidence: Callable[[Noise], Floats]  # As (θ, seed), up to a constant for each seed.
    member: Callable[[float], Component]  # Built when a seed first needs it, and then kept.
    width: int  # How many coordinates of the noise the evidence reads.
    member_width: int  # And a member.

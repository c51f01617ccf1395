"""Orders of magnitude, and how those of the bias and the noise make a rate."""

import math
from typing import NamedTuple

from invstore.theory.rate import Rate, Target, claim


class Order(NamedTuple):
    """n^(−exponent)·(log n)^log_power: from above, and also from below if it is sharp."""

    exponent: float
    log_power: float = 0.0
    sharp: bool = True

    @property
    def size(self) -> tuple[float, float]:
        """A key that is greater for an order that falls more slowly."""
        return -round(self.exponent, 12), round(self.log_power, 12)


ZERO = Order(math.inf)
PARAMETRIC = Order(0.5)


def total(*terms: Order) -> Order:
    """The order of a sum."""
    return max(terms, key=lambda term: (term.size, term.sharp))


class Decomposition(NamedTuple):
    """The bias and the sd of the posterior mean, and the spread of the posterior around it."""

    bias: Order
    sd: Order
    spread: Order
    source: str
    adaptive: bool = False

    def terms(self, target: Target) -> tuple[Order, ...]:
        if target is Target.SPREAD:
            return (self.spread,)
        if target is Target.RADIUS:
            return self.bias, self.sd, self.spread
        return self.bias, self.sd

    def rate(self, target: Target, *, severe: bool = False) -> Rate:
        """In a severely ill-posed problem, a rate without a power of n is a power of log n."""
        terms = self.terms(target)
        order = total(*terms)
        exponent, log_power, base = order.exponent, order.log_power, "n"
        if severe and order.size[0] == 0:
            exponent, log_power, base = 0.0 - log_power, 0.0, "log n"
        if order.sharp:
            precision = "exact"
        elif base == "n" and any(term.sharp and term.size[0] == order.size[0] for term in terms):
            precision = "up to logarithms"
        else:
            precision = "an upper bound"
        return Rate(
            predicted=round(exponent, 15) + 0.0,
            log_power=round(log_power, 15) + 0.0,
            base=base,
            claim=claim(precision, adaptive=self.adaptive),
            source=self.source,
        )

"""The rate of each prior in a linear inverse problem.

"The paper" is doi:10.1007/s13171-024-00342-0. Its α is smoothness + d/2.
"""

import math
from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from invstore.engine.laws import Law
from invstore.engine.priors.gaussian import Gaussian, GaussianAdaptive, GaussianMixture
from invstore.engine.priors.prior import Prior
from invstore.engine.priors.series import Galerkin, Series
from invstore.theory.rate import Rate, Target, bound

KNAPIK = "Knapik, van der Vaart and van Zanten"
LEAST_TAIL_POWER = 0.05  # A polynomial tail shows as about half of this.
FAR = np.array([1e10, 1e30])  # Where tails are read.
UNREAD = f"(26) is not known to hold: the law's log density is not finite at {FAR[1]:g}"


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The orders on which a rate depends."""

    beta: float
    gamma: float
    d: int
    target: Target
    discrete: bool  # Whether Af is observed at points.
    order: float = 0.0  # Of the Sobolev norm in which f is measured.

    @property
    def gain(self) -> float:
        """How much smoother than f the measured function is."""
        return self.gamma if self.target is Target.PREDICTION else -self.order

    def minimax(self, beta: float) -> float:
        return (beta + self.gain) / (2 * beta + 2 * self.gamma + self.d)

    def lacks_values(self, smoothness: float) -> bool:
        """Whether the paper cannot evaluate Af at points for an f of this Sobolev order."""
        return self.discrete and round(smoothness + self.gamma - self.d / 2, 12) <= 0


def rate(prior: Prior, problem: Problem) -> Rate:
    if problem.gamma == math.inf:
        return _severe(prior, problem)
    if problem.lacks_values(problem.beta):
        return Rate(source="the paper's theorems need beta + gamma > d/2")
    return _mild(prior, problem)


def fixed_smoothness(prior: Prior) -> float | None:
    """The smoothness of a Gaussian prior that changes with neither n nor the data."""
    return prior.smoothness if isinstance(prior, Gaussian) and not prior.scale_exponent else None


def tail_power(law: Law) -> float | None:
    """The v of (26), with p(x) ≲ exp(−C|x|^v), or None if p vanishes or overflows far out."""
    with np.errstate(all="ignore"):
        near, far = law.log_density(np.outer(FAR, [-1, 1]))
        powers = np.log(far / near) / math.log(FAR[1] / FAR[0])
    return round(float(powers.min()), 3) if np.isfinite(powers).all() else None


@singledispatch
def _mild(prior: Prior, problem: Problem) -> Rate:
    return Rate(source=f"no theorem covers the prior {prior.kind}")


@_mild.register
def _gaussian(prior: Gaussian, problem: Problem) -> Rate:
    a, s = prior.smoothness, prior.scale_exponent
    if problem.lacks_values(a):
        return Rate(source="Theorem 5.1 needs smoothness + gamma > d/2")
    if s <= -0.5:
        return Rate(source="with scale_exponent at most -1/2 the data never outweigh the prior")
    order = 2 * a + 2 * problem.gamma + problem.d
    spread = (1 + 2 * s) * (a + problem.gain) / order - s
    saturation = (problem.beta + problem.gain) / order
    bias = math.inf if problem.target is Target.SPREAD else (1 + 2 * s) * min(saturation, 1)
    in_paper = s == 0 and a + problem.gamma > problem.d / 2
    # Where the bias just saturates, a truth that is barely not in H_β costs a root of a logarithm.
    log_power = 0.5 * (bias <= spread and math.isclose(saturation, 1))
    source = "Theorem 5.1" if in_paper else f"{KNAPIK}, 2011"
    return bound(min(bias, spread), source, adaptive=False, log_power=log_power)


@_mild.register
def _mixture(prior: GaussianMixture, problem: Problem) -> Rate:
    if problem.lacks_values(prior.smoothness):
        return Rate(source="Theorem 5.3 needs smoothness + gamma > d/2")
    if prior.method == "empirical":
        source = "Theorem 5.3, carried over to the maximised evidence"
    elif prior.power <= 2:
        source = "Theorem 5.3"
    else:
        return Rate(source="Assumption 5.2 needs a power of at most 2")
    limit = prior.smoothness + problem.d / 2
    exponent, log_power = problem.minimax(min(problem.beta, limit)), 0.0
    if math.isclose(problem.beta, limit):
        # The truth is barely outside the prior's Cameron–Martin space, so n τ² gains a logarithm.
        log_power = 0.5 - exponent
    if problem.beta > limit:
        source += ", at its limit beta = smoothness + d/2"
    return bound(exponent, source, adaptive=True, log_power=log_power)


@_mild.register
def _adaptive(prior: GaussianAdaptive, problem: Problem) -> Rate:
    if not prior.lower <= problem.beta <= (prior.upper or math.inf):
        return Rate(source="adaptation needs beta between lower and upper")
    source = "Knapik, Szabó, van der Vaart and van Zanten, 2016"
    # The power of the logarithm is an allowance, which has not been checked against their theorem.
    return bound(problem.minimax(problem.beta), source, adaptive=True, log_power=2)


@_mild.register
def _series(prior: Series, problem: Problem) -> Rate:
    beta, gamma, d = problem.beta, problem.gamma, problem.d
    if prior.terms != "random":
        return Rate(source="Assumption 4.1 needs a random number of terms")
    if (power := tail_power(prior.coefficients)) is None:
        return Rate(source=UNREAD)
    if power <= LEAST_TAIL_POWER:
        return Rate(source=f"{prior.coefficients.kind} coefficients violate (26) of Assumption 4.1")
    if round(d * prior.decay - beta, 12) > 0:
        return Rate(source="Theorem 4.2 needs d * decay <= beta")
    log_power = (beta + gamma) / (2 * beta + 2 * gamma + d)
    if problem.target is not Target.PREDICTION:
        log_power *= 1 + 2 * gamma / d
    return bound(problem.minimax(beta), "Theorem 4.2", adaptive=True, log_power=log_power)


@_mild.register
def _galerkin(prior: Galerkin, problem: Problem) -> Rate:
    if prior.terms != "optimal":
        return Rate(source="with a fixed number of terms the bias does not vanish")
    return bound(
        problem.minimax(problem.beta),
        "Lemma 6.5, with bias and variance in balance",
        adaptive=False,
    )


@singledispatch
def _severe(prior: Prior, problem: Problem) -> Rate:
    return Rate(source="Assumption 2.5 needs a finite order of smoothing gamma")


@_severe.register
def _severe_gaussian(prior: Gaussian, problem: Problem) -> Rate:
    if prior.scale_exponent:
        return Rate(source="the rate of a severely ill-posed problem needs scale_exponent = 0")
    order = math.inf if problem.target is Target.SPREAD else problem.beta
    return _logarithmic(min(prior.smoothness, order), f"{KNAPIK}, 2013", problem)


@_severe.register
def _severe_galerkin(prior: Galerkin, problem: Problem) -> Rate:
    if prior.terms != "optimal":
        return _galerkin(prior, problem)
    return _logarithmic(problem.beta, "the balance of bias and variance", problem)


def _logarithmic(order: float, source: str, problem: Problem) -> Rate:
    """About √(log n) terms are informed. The direct problem pays 1/n for each."""
    if problem.target is Target.PREDICTION:
        return bound(0.5, source, adaptive=False, log_power=0.25)
    return bound((order + problem.gain) / 2, source, adaptive=False)

"""The rate of each prior in a mildly ill-posed problem.

A prior follows the data up to some frequency J, and sets the rest to zero. The noise in those
terms and the part of f0 beyond them are powers of J, so the rate follows from how J grows.

"The paper" is doi:10.1007/s13171-024-00342-0. Its α is smoothness + d/2. Its theorems are upper
bounds, and what is claimed here from below is our own calculation.
"""

import math
from dataclasses import dataclass
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from invstore.engine.laws import Law
from invstore.engine.priors.gaussian import Gaussian, GaussianAdaptive, GaussianMixture
from invstore.engine.priors.prior import Prior
from invstore.engine.priors.series import Galerkin, Series
from invstore.theory.norms import Loss
from invstore.theory.orders import PARAMETRIC, ZERO, Decomposition, Order, total
from invstore.theory.rate import Rate, Target
from invstore.theory.truths import Smoothness

KNAPIK = "after Knapik, van der Vaart and van Zanten"
BALANCE = "our balance of bias and variance"
LEAST_TAIL_POWER = 0.05  # A polynomial tail shows as about half of this.
FAR = np.array([1e10, 1e30])  # Where tails are read.
UNREAD = f"(26) is not known to hold: the law's log density is not finite at {FAR[1]:g}"
OUTWEIGHED = "with scale_exponent at most -1/2 the data never outweigh the prior"


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The orders on which a rate depends."""

    beta: float  # As declared, which tunes an optimal number of terms.
    gamma: float
    d: int
    target: Target
    discrete: bool  # Whether Af is observed at points.
    truth: Smoothness
    loss: Loss

    def resolution(self, beta: float) -> float:
        """The power of n that J should be for a truth of this smoothness."""
        return 1 / (2 * beta + 2 * self.gamma + self.d)

    def minimax(self, beta: float) -> float:
        return min(0.5, (beta + self.loss.gain) * self.resolution(beta))

    def lacks_values(self, smoothness: float) -> bool:
        """Whether the paper cannot evaluate Af at points for an f of this Sobolev order."""
        return self.discrete and round(smoothness + self.gamma - self.d / 2, 12) <= 0


class Cutoff(NamedTuple):
    """J ≍ n^power·(log n)^log_power. Shrinkage below J leaves a bias of J^(−saturation)."""

    power: float
    log_power: float = 0.0
    saturation: float = math.inf


def rate(prior: Prior, problem: Problem) -> Rate:
    found = decompose(prior, problem)
    return Rate(source=found) if isinstance(found, str) else found.rate(problem.target)


def decompose(prior: Prior, problem: Problem) -> Decomposition | str:
    """The orders of the bias and the noise, or the assumption that fails."""
    loss = problem.loss
    if problem.lacks_values(problem.truth.beta):
        return "the paper's theorems need beta + gamma > d/2"
    is_unbounded = loss.pointwise and round(loss.smoothness + loss.gain, 12) <= 0
    if is_unbounded and problem.target is not Target.SPREAD:
        return "f0 is not known to be smooth enough for the bias to vanish where the basis peaks"
    return _mild(prior, problem)


def tail_power(law: Law) -> float | None:
    """The v of (26), with p(x) ≲ exp(−C|x|^v), or None if p vanishes or overflows far out."""
    with np.errstate(all="ignore"):
        near, far = law.log_density(np.outer(FAR, [-1, 1]))
        powers = np.log(far / near) / math.log(FAR[1] / FAR[0])
    return round(float(powers.min()), 3) if np.isfinite(powers).all() else None


def law_caveat(prior: Series) -> str | None:
    """Every series needs a law that vanishes nowhere, and one of random length light tails too."""
    if prior.coefficients.is_gaussian:
        return None
    if (power := tail_power(prior.coefficients)) is None:
        return UNREAD
    if prior.terms == "random" and power <= LEAST_TAIL_POWER:
        return f"{prior.coefficients.kind} coefficients violate (26) of Assumption 4.1"
    return None


def series_log_power(beta: float, gamma: float, d: int, target: Target) -> float:
    """The power of log n that Theorem 4.2 allows."""
    power = (beta + gamma) / (2 * beta + 2 * gamma + d)
    return power if target is Target.PREDICTION else power * (1 + 2 * gamma / d)


def parametric(terms: float, problem: Problem) -> Decomposition | str:
    """A number of terms that does not grow with n must hold all of f0."""
    if terms < problem.truth.terms:
        return "with a fixed number of terms the bias does not vanish"
    return Decomposition(ZERO, PARAMETRIC, PARAMETRIC, "f0 has finitely many terms")


@singledispatch
def _mild(prior: Prior, problem: Problem) -> Decomposition | str:
    return f"no theorem covers the prior {prior.kind}"


@_mild.register
def _gaussian(prior: Gaussian, problem: Problem) -> Decomposition | str:
    a, s, d = prior.smoothness, prior.scale_exponent, problem.d
    if problem.lacks_values(a):
        return "Theorem 5.1 needs smoothness + gamma > d/2"
    if s <= -0.5:
        return OUTWEIGHED
    cutoff = _gaussian_cutoff(a, problem, s)
    if problem.discrete and round(cutoff.power * d, 12) >= 1:
        return "with so large a scale_exponent the posterior interpolates the data"
    in_paper = s == 0 and a + problem.gamma > d / 2 and a + d / 2 > problem.truth.beta
    source = "Theorem 5.1" if in_paper and not problem.loss.pointwise else f"{KNAPIK}, 2011"
    return _cut(cutoff, problem, source)


@_mild.register
def _mixture(prior: GaussianMixture, problem: Problem) -> Decomposition | str:
    if problem.lacks_values(prior.smoothness):
        return "Theorem 5.3 needs smoothness + gamma > d/2"
    if prior.method == "empirical":
        source = "Theorem 5.3, carried over to the maximised evidence"
    elif prior.power <= 2:
        source = "Theorem 5.3"
    else:
        return "Assumption 5.2 needs a power of at most 2"
    truth, limit = problem.truth, prior.smoothness + problem.d / 2
    beta = min(truth.beta, truth.limit)
    if beta > limit:
        source += ", at its limit beta = smoothness + d/2"
    power = problem.resolution(min(beta, limit))
    # A truth that is barely outside the prior's Cameron–Martin space adds a logarithm to n τ².
    log_power = power * math.isclose(beta, limit)
    cutoff = Cutoff(power, log_power, 1 / problem.resolution(prior.smoothness))
    found = _cut(cutoff, problem, source)._replace(adaptive=True)
    return found if truth.sharp and truth.terms else _bounded(found, problem)


@_mild.register
def _adaptive(prior: GaussianAdaptive, problem: Problem) -> Decomposition | str:
    """If f0 is equally rough at every scale, the smoothness settles within O(1/log n) of β."""
    truth = problem.truth
    beta = min(truth.beta, truth.limit)
    if beta == math.inf:
        return "f0 is smooth to every order, so the posterior's smoothness drifts up with n"
    a = min(max(beta, prior.lower), prior.upper or math.inf)
    if problem.lacks_values(a):
        return "the paper's theorems need upper + gamma > d/2"
    source = "after Knapik, Szabó, van der Vaart and van Zanten, 2016, with our power of log n"
    found = _cut(_gaussian_cutoff(a, problem), problem, source)._replace(adaptive=True)
    if truth.sharp:
        return found
    if beta < prior.lower:
        return "adaptation needs beta between lower and upper"
    return _bounded(found, problem, log_power=2)


@_mild.register
def _series(prior: Series, problem: Problem) -> Decomposition | str:
    if reason := law_caveat(prior):
        return reason
    if prior.terms == "random":
        return _random_series(prior, problem)
    if prior.terms != "optimal":
        return parametric(prior.terms, problem)
    if round(problem.d * (prior.decay - 0.5) - problem.beta, 12) > 0:
        return "the prior outweighs the data on the last terms unless d * decay <= beta + d/2"
    return _cut(Cutoff(problem.resolution(problem.beta)), problem, BALANCE)


def _random_series(prior: Series, problem: Problem) -> Decomposition | str:
    """Each term costs log n in evidence, so J is the best one for the sample size n/log n."""
    truth, gamma, d = problem.truth, problem.gamma, problem.d
    if truth.terms < math.inf:
        return parametric(truth.terms, problem)
    beta = min(truth.beta, truth.limit)
    beta = beta if beta < math.inf else problem.beta
    if round(d * prior.decay - beta, 12) > 0:
        return "Theorem 4.2 needs d * decay <= beta"
    power = problem.resolution(beta)
    if not truth.sharp:
        order = Order(problem.minimax(beta))
        found = Decomposition(order, order, order, "Theorem 4.2", adaptive=True)
        return _bounded(found, problem, log_power=series_log_power(beta, gamma, d, problem.target))
    source = "Theorem 4.2, with our sharp power of log n"
    found = _cut(Cutoff(power, -power), problem, source)._replace(adaptive=True)
    if truth.gaps:
        # At some n the posterior is split over whether a term as large as the bias is there.
        spread = total(found.spread, found.bias._replace(sharp=False))
        return found._replace(spread=spread)
    return found


@_mild.register
def _galerkin(prior: Galerkin, problem: Problem) -> Decomposition | str:
    if prior.terms != "optimal":
        return parametric(prior.terms, problem)
    return _cut(Cutoff(problem.resolution(problem.beta)), problem, f"Lemma 6.5, with {BALANCE}")


def _gaussian_cutoff(smoothness: float, problem: Problem, scale_exponent: float = 0.0) -> Cutoff:
    """Where the prior's variance of the signal falls to that of the noise."""
    power = problem.resolution(smoothness)
    return Cutoff((1 + 2 * scale_exponent) * power, saturation=1 / power)


def _cut(cutoff: Cutoff, problem: Problem, source: str) -> Decomposition:
    noise = _noise(cutoff, problem)
    return Decomposition(_bias(cutoff, problem), noise, noise, source)


def _noise(cutoff: Cutoff, problem: Problem) -> Order:
    """The root of Σ j^(2·growth − 1)/n over the frequencies j ≤ J."""
    growth = problem.gamma + problem.d / 2 - problem.loss.gain
    if round(growth, 12) <= 0:
        return Order(0.5, 0.5 * (round(growth, 12) == 0))
    return Order(0.5 - growth * cutoff.power, growth * cutoff.log_power + problem.loss.noise_log)


def _bias(cutoff: Cutoff, problem: Problem) -> Order:
    """Where every octave of frequencies adds as much, their number enters as a logarithm."""
    truth, loss = problem.truth, problem.loss
    order = min(loss.smoothness + loss.gain, cutoff.saturation)
    if order == math.inf or not truth.terms:
        return ZERO
    ties = math.isclose(loss.smoothness + loss.gain, cutoff.saturation)
    ties = ties or truth.beta == truth.limit < math.inf
    log_power = ties * (1 if loss.pointwise else 0.5) - order * cutoff.log_power
    return Order(order * cutoff.power, log_power, loss.sharp and not (ties and loss.pointwise))


def _bounded(found: Decomposition, problem: Problem, log_power: float = 0.0) -> Decomposition | str:
    """If the data choose J, and f0 may be smoother than is known, only a bound holds."""
    if problem.loss.pointwise or problem.loss.gain > problem.gamma:
        return "in this norm an adaptive prior has a rate only for a truth of known roughness"
    order = total(found.bias, found.spread)
    order = Order(order.exponent, order.log_power + log_power, sharp=False)
    return found._replace(bias=order, sd=order, spread=order)

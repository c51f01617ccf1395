"""The rate of each prior under the heat equation, with κ_k = exp(−time·π²k²).

The data inform K ≍ √(log n) terms. The κ_k fall so steeply that at most one term is informed in
part, and only at some n. So the noise oscillates, and its order is that of its peaks.
"""

import math
from functools import singledispatch

from invstore.engine.priors.gaussian import Gaussian
from invstore.engine.priors.prior import Prior
from invstore.engine.priors.series import Galerkin, Series
from invstore.theory.orders import ZERO, Decomposition, Order, total
from invstore.theory.priors import BALANCE, KNAPIK, OUTWEIGHED, Problem, law_caveat, parametric
from invstore.theory.rate import Target

_DIRECT = Order(0.5, 0.25)  # The noise in Af: each of K terms adds a variance of 1/n.


def decompose(prior: Prior, problem: Problem) -> Decomposition | str:
    """The orders of the bias and the noise, or the assumption that fails."""
    if problem.loss.pointwise:
        return "under a severely smoothing operator, no rate is known at a point or in the norm sup"
    return _severe(prior, problem)


@singledispatch
def _severe(prior: Prior, problem: Problem) -> Decomposition | str:
    return "Assumption 2.5 needs a finite order of smoothing gamma"


@_severe.register
def _gaussian(prior: Gaussian, problem: Problem) -> Decomposition | str:
    a, s, source = prior.smoothness, prior.scale_exponent, f"{KNAPIK}, 2013"
    if s <= -0.5:
        return OUTWEIGHED
    shrinkage = Order(1 + 2 * s, sharp=problem.loss.sharp) if problem.truth.terms else ZERO
    if problem.target is Target.PREDICTION:
        return _direct(total(shrinkage, _last_term(a + 0.5, problem, s)), source)
    order = a + problem.loss.gain
    sd = Order(-s, -(order + 0.5) / 2, sharp=False)
    return Decomposition(total(shrinkage, _tail(problem)), sd, Order(-s, -order / 2), source)


@_severe.register
def _series(prior: Series, problem: Problem) -> Decomposition | str:
    truth = problem.truth
    if reason := law_caveat(prior):
        return reason
    if isinstance(prior.terms, int):
        return parametric(prior.terms, problem)
    if prior.terms == "random" and truth.terms < math.inf:
        return parametric(truth.terms, problem)
    if prior.decay > truth.beta and not prior.coefficients.is_gaussian:
        return "coefficients that are not Gaussian need decay <= beta"
    shrinkage = _last_term(prior.decay, problem)
    if prior.terms == "optimal":
        return _optimal(problem, shrinkage, "after Knapik and Salomond, 2018")
    source = "our calculation, after Ray, 2013"
    if problem.target is Target.PREDICTION:
        # To reach a lone term the posterior pays log n in evidence for each of the K before it.
        skipped = Order(0.5, 0.75, sharp=False) if truth.gaps else ZERO
        noise = _DIRECT._replace(sharp=truth.sharp)
        return Decomposition(total(shrinkage, skipped), noise, noise, source, adaptive=True)
    # Terms that the data do not inform cost only the penalty, so a few keep their prior sd.
    order = prior.decay + problem.loss.gain
    if order <= 0:
        return "terms past those that the data inform keep their prior sd, so decay must be larger"
    noise = Order(0, -order / 2, sharp=False)
    return Decomposition(_tail(problem), noise, noise, source, adaptive=True)


@_severe.register
def _galerkin(prior: Galerkin, problem: Problem) -> Decomposition | str:
    if prior.terms != "optimal":
        return parametric(prior.terms, problem)
    return _optimal(problem, ZERO, BALANCE)


def _optimal(problem: Problem, shrinkage: Order, source: str) -> Decomposition:
    """The last term is the last whose noise is under the bias that the declared β would leave."""
    if problem.target is Target.PREDICTION:
        return _direct(shrinkage, source)
    noise = Order(0, -(problem.beta + problem.loss.gain) / 2, sharp=False)
    return Decomposition(_tail(problem), noise, noise, source)


def _direct(bias: Order, source: str) -> Decomposition:
    return Decomposition(bias, _DIRECT, _DIRECT, source)


def _tail(problem: Problem) -> Order:
    """f0 beyond the first K terms."""
    loss = problem.loss
    if problem.truth.terms < math.inf:
        return ZERO
    beta = loss.smoothness if loss.smoothness < math.inf else problem.beta
    return Order(0, -(beta + loss.gain) / 2, loss.sharp)


def _last_term(decay: float, problem: Problem, scale_exponent: float = 0.0) -> Order:
    """The bias κ_K·f0_K in Af, at an n where a prior sd of k^(−decay) halves that term."""
    truth = problem.truth
    if truth.beta == math.inf:
        return ZERO
    return Order(0.5 + scale_exponent, (decay - truth.beta - 0.5 * (not truth.gaps)) / 2, False)

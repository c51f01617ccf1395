"""Rates in density estimation and binary regression.

The truths keep the density and the probability away from zero and one. Near such a truth both
likelihoods are those of white noise without an operator, and the Hellinger distance and the
error of the probability are equivalent to the distance in L².
"""

from functools import singledispatch

from invstore.engine.designs import Design
from invstore.engine.norms import UNIFORM
from invstore.engine.priors.densities import Histogram, KernelMixture
from invstore.engine.priors.prior import Prior
from invstore.theory import priors
from invstore.theory.priors import Problem
from invstore.theory.rate import Rate, bound

# P(|Ψ(f0) − ½| ≤ t) ≲ t^m. The truths have the mean zero, and cross it with a slope.
MARGIN = 1


def caveat(design: Design) -> str | None:
    if design.law == UNIFORM:
        return None
    return "the rates need a design whose density is bounded away from zero and infinity"


def risk(estimation: Rate) -> Rate:
    """The excess risk is at most the error in L² to the power 2(1 + m)/(2 + m)."""
    if estimation.predicted is None:
        return Rate(source=estimation.source)
    power = 2 * (1 + MARGIN) / (2 + MARGIN)
    return Rate(
        predicted=power * estimation.predicted,
        log_power=power * estimation.log_power,
        claim=f"an upper bound, {estimation.claim.split(', ')[-1]}",
        source=f"the bound by the error in L2, under the margin exponent {MARGIN}",
    )


@singledispatch
def rate(prior: Prior, problem: Problem) -> Rate:
    remark = ", carried over from white noise"
    return priors.rate(prior, problem).annotated(remark)


@rate.register
def _histogram(prior: Histogram, problem: Problem) -> Rate:
    if isinstance(prior.bins, int):
        return Rate(source="with a fixed number of bins the bias does not vanish")
    exponent, adaptive = problem.minimax(min(problem.beta, 1)), prior.bins == "random"
    # A random J pays log n for each bin. At β = 1 the squared bias is J⁻² log J.
    log_power = exponent * adaptive
    if problem.beta == 1:
        log_power += 0.5 - exponent * adaptive
    source = "bias and variance in balance" + ", at the limit beta = 1" * (problem.beta > 1)
    return bound(exponent, source, adaptive=adaptive, log_power=log_power)


@rate.register
def _kernels(prior: KernelMixture, problem: Problem) -> Rate:
    if problem.beta < 0.5:
        return Rate(source="at most 4 sqrt(n) kernels are too few for beta < 1/2")
    exponent = problem.minimax(problem.beta)
    return bound(
        exponent, "minimax, as expected of a mixture prior", adaptive=True, log_power=exponent
    )

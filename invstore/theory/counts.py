"""Rates in density estimation and binary regression.

The truths keep the density and the probability away from zero and one. Near such a truth both
likelihoods are those of white noise without an operator, and the Hellinger distance and the
error of the probability are equivalent to the distance in L².
"""

import math
from functools import singledispatch

from invstore.engine.counts.margins import crossing_smoothness
from invstore.engine.designs import Design
from invstore.engine.models import Binary, Model
from invstore.engine.norms import UNIFORM
from invstore.engine.priors.densities import Histogram, KernelMixture
from invstore.engine.priors.prior import Prior
from invstore.engine.setting import Setting
from invstore.theory import priors
from invstore.theory.priors import Problem
from invstore.theory.rate import Rate, bound
from invstore.theory.truths import Smoothness, smoothness


def caveat(design: Design) -> str | None:
    if design.law == UNIFORM:
        return None
    return "the rates need a design whose density is bounded away from zero and infinity"


def simulated(g: Smoothness, model: Model) -> Smoothness:
    """What a margin exponent m leaves of the smoothness of g, in f0 = sign(g)·|g|^(1/m)."""
    if (margin := _margin(model)) == 1:
        return g
    if _may_lack_slope(g):
        beta = holder = g.holder / max(margin, 1)  # Only the Hölder orders compose.
    else:
        most = crossing_smoothness(margin)
        beta, holder = min(g.beta, most), min(g.holder, most - 0.5)
    sharp = g.sharp and not g.gaps
    return g._replace(beta=beta, holder=holder, sharp=sharp, terms=g.terms and math.inf)


def risk(estimation: Rate, setting: Setting) -> Rate:
    """The excess risk is at most the error in L² to the power 2(1 + m)/(2 + m).

    Where |Ψ(f0) − ½| ≤ t a wrong sign costs at most t^(1+m), and elsewhere error²/t.
    """
    if estimation.predicted is None:
        return Rate(source=estimation.source)
    margin = _margin(setting.model)
    if margin != 1 and _may_lack_slope(smoothness(setting, None)):
        return Rate(source="the margin exponent needs a truth that crosses its mean with a slope")
    power = 2 * (1 + margin) / (2 + margin)
    return Rate(
        predicted=power * estimation.predicted,
        log_power=power * estimation.log_power,
        claim=estimation.as_bound().claim,
        source=f"the bound by the error in L2 under the margin exponent {margin:g}, which holds "
        "if the declared truth crosses its mean with a slope",
    )


def _may_lack_slope(g: Smoothness) -> bool:
    """A truth without gaps is rough at a few points only, and one with gaps everywhere."""
    return g.gaps and g.holder <= 1


def _margin(model: Model) -> float:
    return model.margin if isinstance(model, Binary) else 1


@singledispatch
def rate(prior: Prior, problem: Problem) -> Rate:
    remark = ", carried over from white noise"
    return priors.rate(prior, problem).annotated(remark)


@rate.register
def _histogram(prior: Histogram, problem: Problem) -> Rate:
    if isinstance(prior.bins, int):
        return Rate(source="with a fixed number of bins the bias does not vanish")
    beta, adaptive = min(problem.beta, problem.truth.beta), prior.bins == "random"
    exponent = min(beta, 1) * problem.resolution(min(beta if adaptive else problem.beta, 1))
    # A random J pays log n for each bin. At β = 1 the squared bias is J⁻² log J.
    log_power = exponent * adaptive
    if beta == 1:
        log_power += 0.5 - exponent * adaptive
    source = "bias and variance in balance" + ", at the limit beta = 1" * (beta > 1)
    return bound(exponent, source, adaptive=adaptive, log_power=log_power)


@rate.register
def _kernels(prior: KernelMixture, problem: Problem) -> Rate:
    if (beta := min(problem.beta, problem.truth.beta)) < 0.5:
        return Rate(source="at most 4 sqrt(n) kernels are too few for beta < 1/2")
    exponent = problem.minimax(beta)
    source = "our balance of bias and variance, down to the kernels' ripple of 7e-6"
    return bound(exponent, source, adaptive=True, log_power=exponent)

"""The prior probabilities in Theorems 3.1 and 3.2, for coefficients of any law.

Gaussian ones make a quadratic form, whose transform is known. Any other law is integrated.
"""

import math
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.data import Linear
from invstore.engine.gauges import Gauge
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy, Truncated
from invstore.engine.laws import constants
from invstore.engine.sequences.sums import END, rule, tail_sum
from invstore.theory import saddlepoint
from invstore.theory.checks import tails
from invstore.theory.checks.balls import Ball, critical_square
from invstore.theory.saddlepoint import Form

TERMS = 256  # Those that are exact. The rest enter by their expectation.


def _members(prior: Hierarchy) -> tuple[list[Fixed], Floats]:
    """The priors whose mixture this is, to the accuracy of a quadrature, and their log weights."""
    match prior:
        case Continuous():
            thetas = np.arange(*prior.span, prior.step)
            weights = prior.log_weights(thetas)
            kept = weights > -1e5
            return [prior.given(theta) for theta in thetas[kept]], weights[kept]
        case Truncated():
            terms = np.unique(np.geomspace(1, TERMS, 40).round())
            terms = np.array([1.0 * prior.terms]) if prior.terms else terms
            spacing = np.diff(terms, prepend=terms[0] - 1)
            return [prior.given(m) for m in terms], prior.log_weights(terms) + np.log(spacing)
    assert isinstance(prior, Fixed)
    return [prior], np.zeros(1)


def prior_mass(prior: Hierarchy, linear: Linear, growth: float) -> float:
    """The ε at which Π(‖Af − Af0‖ₙ < ε) = exp(−nε²)."""
    members, log_weights = _members(prior)
    tail = Gauge.of(linear, growth).tail
    later = [constants(prior.law)[1] * tail(member.variances) for member in members]
    if prior.law.is_gaussian:
        return _gaussian_radius(_form(members, linear, later), log_weights, linear.noise_sd)
    balls = [_ball(member, linear, rest) for member, rest in zip(members, later, strict=True)]
    return math.sqrt(critical_square(balls, log_weights, linear.noise_sd**-2))


def _ball(prior: Fixed, linear: Linear, later: float) -> Ball:
    scales = np.trim_zeros(prior.scales(1.0 * first(TERMS)), "b")
    own = linear.leading(scales.size)
    return Ball(prior.law, own.matrix * scales, own.signal, own.rest + later)


def _form(members: list[Fixed], linear: Linear, later: list[float]) -> Form:
    """‖Af − Af0‖ₙ² under each Gaussian prior."""
    k = 1.0 * first(TERMS)
    weights, squares = np.zeros((2, len(members), TERMS + 1))
    shape = np.zeros(TERMS)
    for member, own_weights, own_squares in zip(members, weights, squares, strict=True):
        sds = member.scales(k)
        if not np.allclose(sds / sds[0], shape, 1e-9, 0):  # A common factor changes no direction.
            shape, used = sds / sds[0], np.count_nonzero(sds)
            left, singular, _ = np.linalg.svd(linear.matrix[:, :used] * shape[:used], False)
            along = left.T @ linear.signal
            across = linear.rest + np.sum((linear.signal - left @ along) ** 2)
        own_weights[: singular.size] = (sds[0] * singular) ** 2
        own_squares[: singular.size] = along**2
        own_squares[-1] = across
    squares[:, -1] += later
    return Form(weights, squares)


def _gaussian_radius(form: Form, log_weights: Floats, noise_sd: float) -> float:
    from scipy.optimize import brentq
    from scipy.special import logsumexp

    def excess(log_cost: float) -> float:
        masses = saddlepoint.log_below(form, math.exp(log_cost) * noise_sd**2)
        return float(np.log(-np.clip(logsumexp(masses + log_weights), -1e300, -1e-300))) - log_cost

    return math.exp(brentq(excess, -50, 100, xtol=1e-3) / 2) * noise_sd


class GalerkinError(NamedTuple):
    """By (31), ‖f^(j,n) − f‖² weighs each f_k² with k ≥ j by `stretch`², and more past `seen`."""

    j: int
    stretch: float
    decay: float
    seen: int

    def form(self, members: list[Fixed]) -> Form:
        single = np.arange(self.j, self.j + 32)
        later = rule(self.j + 32, END)
        k = 1.0 * np.concatenate([single, later.ranks])
        counts = np.concatenate([np.ones(single.size), later.counts, [1]])
        factors = self.stretch**2 + (k > self.seen) * (self.j / k) ** (2 * self.decay)
        weights = np.array([np.append(factors * own.variances(k), 0) for own in members])
        squares = np.zeros(weights.shape)
        squares[:, -1] = [self.stretch**2 * _beyond(own) for own in members]
        return Form(weights, squares, counts)


def _beyond(prior: Fixed) -> float:
    """The variance past the last rank of any rule."""
    return constants(prior.law)[1] * max(tail_sum(prior.variances, END - 1), 0)


def _exceeded(prior: Fixed, error: GalerkinError, cost: float) -> float:
    """The error that is passed with a probability of at most exp(−cost)."""
    form = error.form([prior])
    if prior.law.is_gaussian:
        return math.sqrt(saddlepoint.exceeded(form, -cost)[0])
    return math.sqrt(tails.exceeded(prior.law, form, -cost))


def remaining_mass(prior: Hierarchy, cost: float, error: GalerkinError) -> dict[str, float]:
    """The least η that (18), or (23) and (24), allow, for a probability exp(−cost)."""
    if isinstance(prior, Truncated):
        # More terms than this have half of that probability.
        most = prior.terms or math.ceil((cost + math.log(2)) / prior.penalty)
        if most < error.j:
            return {"(18)": 0.0}
        prior, cost = prior.given(most), cost + math.log(2)
    if isinstance(prior, Fixed):
        return {"(18)": _exceeded(prior, error, cost)}
    members = _members(prior)[0]
    members = members[:: math.ceil(len(members) / 24)]
    radii = saddlepoint.exceeded(error.form(members), -cost)
    # By Anderson's lemma no ball has more mass than the one around zero.
    masses = saddlepoint.log_below(GalerkinError(1, 1, 0, END).form(members), 4 * radii)
    return {"(23), (24)": math.sqrt(radii[masses > -cost].max(initial=0))}

"""Which terms and which values of the hyperparameter the chains have to visit.

Both are read from the approximate evidence of one seed's data, with a margin for its error.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy, Truncated
from invstore.engine.sampling.approximation import Approximation, approximate
from invstore.engine.sampling.likelihood import Likelihood
from invstore.engine.sampling.target import Target
from invstore.errors import LimitError

MAX_TERMS = 2560
# A term is left at its prior if the data have less than this share of the prior's information on
# it. All such terms together would change a distance by 0.2% or less.
_UNINFORMED = 0.03
_FIRST_TERMS = 16
_MOST_NODES = 200


class Source(ABC):
    """One seed's data, in the prior's basis."""

    @abstractmethod
    def likelihood(self, terms: int) -> Likelihood:
        """Of the first terms."""

    @abstractmethod
    def hides(self, terms: int) -> bool:
        """Whether later terms may hold enough signal to move a hyperparameter."""


def find_target(prior: Hierarchy, source: Source, margin: float) -> Target:
    """The states whose approximate log posterior is within the margin of the best."""
    match prior:
        case Truncated():
            return _truncated(prior, source, margin)
        case Continuous():
            return _continuous(prior, source, margin)
    assert isinstance(prior, Fixed)
    terms, start = _FIRST_TERMS, None
    while True:
        found = _given(prior, source.likelihood(terms), terms, start)
        if (enough := _enough([found], [prior], np.ones(1))) == terms:
            return replace(Target.of(found), priors=[prior])
        terms, start = enough, found.mode()


def within_limit(terms: int) -> int:
    if terms > MAX_TERMS:
        raise LimitError(
            f"more than {MAX_TERMS:,} terms matter, which is the limit where a Markov chain is "
            "needed; use a smoother prior, fewer terms or a smaller n"
        )
    return terms


def _given(prior: Fixed, likelihood: Likelihood, terms: int, start: Floats | None) -> Approximation:
    scales = prior.scales(1.0 * first(terms))
    return approximate(likelihood.blurred(prior.tail(terms)), prior.law, scales, start)


def _enough(found: list[Approximation], priors: list[Fixed], weights: Floats) -> int:
    """The number of terms to try next, which is the present one if that is enough."""
    terms = found[0].scales.size
    last = slice(3 * terms // 4, None)
    trials = np.unique(np.ceil(terms * 2 ** np.linspace(0, 3, 25) / 8) * 8)
    informed = np.zeros(trials.size)
    for a, prior, weight in zip(found, priors, weights, strict=True):
        variances = (a.scales[last] ** 2).sum() + np.finfo(float).tiny
        each = a.expanded.information.diagonal()[last].sum() / variances
        informed += weight * np.minimum(each * prior.variances(trials), 1)
    if informed[0] <= _UNINFORMED:
        return terms
    # The aim is a little high, so that the next try is the last.
    wanted = int(trials[np.count_nonzero(informed[:-1] > 0.85 * _UNINFORMED)])
    within_limit(terms + 1 if informed[trials <= MAX_TERMS][-1] <= _UNINFORMED else wanted)
    return min(wanted, MAX_TERMS)


def _truncated(prior: Truncated, source: Source, margin: float) -> Target:
    def fitted(terms: int, start: Floats | None, best: int | None) -> Approximation:
        scales = prior.scales(1.0 * first(within_limit(terms)))
        return approximate(source.likelihood(terms), prior.law, scales, start, best)

    if prior.terms:
        whole = Target.of(fitted(prior.terms, None, None))
        return replace(whole, priors=[prior.given(prior.terms)])
    terms, start, best = _FIRST_TERMS, None, 1
    while True:
        # The likelihood is expanded at the mode under the best M, which may move in turn.
        for _ in range(6):
            found = fitted(terms, start, best)
            score = found.log_evidence + prior.log_weights(first(terms))
            before, best = best, int(score.argmax()) + 1
            start = found.mode(best)
            if score[best - 1] < score[before - 1] + 1:
                break
        # A value with large variances counts more in the spread than its probability says.
        sizes = np.log(np.cumsum(found.scales**2 @ found.root**2) + np.finfo(float).tiny)
        slack = np.maximum(sizes - sizes[best - 1], 0)
        plausible = np.flatnonzero(score + slack > score.max() - margin) + 1
        hidden = terms < MAX_TERMS and source.hides(terms)
        if plausible[-1] + max(2, terms // 8) <= terms and not hidden:
            break
        terms = min(2 * terms, max(MAX_TERMS, terms + 1))
    counts = np.arange(max(1, plausible[0] - 1), plausible[-1] + 2)
    return Target(
        approximations=[fitted(int(counts[-1]), start, best)],
        which=np.zeros(counts.size, int),
        terms=counts,
        log_prior=prior.log_weights(counts),
        values={prior.variable: counts.astype(float)},
        priors=[prior.given(count) for count in counts],
        borders=(0, counts.size - 1) if counts[0] > 1 else (counts.size - 1,),
    )


class _Profile:
    """The approximate log posterior of θ, on a given number of terms."""

    def __init__(self, prior: Continuous, source: Source, terms: int, start: Floats | None) -> None:
        self._prior, self._likelihood, self._terms = prior, source.likelihood(terms), terms
        self._start = start
        self.found: dict[float, Approximation] = {}

    def __call__(self, theta: float) -> float:
        prior = self._prior
        if theta not in self.found:
            near = min(self.found, key=lambda other: abs(other - theta), default=None)
            f = self._start if near is None else self.mode(near)
            xi = (
                None if f is None else f / prior.scales(theta, 1.0 * first(f.size)).clip(min=1e-150)
            )
            # A start that the new scales make implausible is no help.
            xi = None if xi is None else np.where(np.abs(xi) < 30, xi, 0)
            self.found[theta] = _given(prior.given(theta), self._likelihood, self._terms, xi)
        if prior.empirical:
            return Target.of(self.found[theta]).log_evidence()
        return float(self.found[theta].log_evidence[-1] + prior.log_density(np.array(theta)))

    def mode(self, theta: float) -> Floats:
        return self.found[theta].mode() * self.found[theta].scales


def _continuous(prior: Continuous, source: Source, margin: float) -> Target:
    terms, profile = _FIRST_TERMS, _Profile(prior, source, _FIRST_TERMS, None)
    middle, step = sum(prior.span) / 2, prior.step
    while True:
        middle, step = _summit(profile, middle, step, prior)
        enough = _enough([profile.found[middle]], [prior.given(middle)], np.ones(1))
        if terms < MAX_TERMS and source.hides(terms):
            enough = max(enough, min(2 * terms, MAX_TERMS))
        if enough == terms:
            thetas = np.array([middle])
            if not prior.empirical:
                thetas = _nodes(profile, middle, step, prior.span, margin)
            scores = np.array([profile(theta) for theta in thetas])
            weights = np.exp(scores - scores.max())
            found, priors = [profile.found[t] for t in thetas], [prior.given(t) for t in thetas]
            if (enough := _enough(found, priors, weights / weights.sum())) == terms:
                return replace(
                    Target.of(*found),
                    log_prior=prior.log_density(thetas),
                    values={prior.variable: prior.value(thetas)},
                    priors=priors,
                    borders=tuple(np.flatnonzero(scores < scores.max() - margin + 3)),
                )
        terms, profile = enough, _Profile(prior, source, enough, profile.mode(middle))


def _summit(
    profile: Callable[[float], float], middle: float, step: float, prior: Continuous
) -> tuple[float, float]:
    """A θ near the maximum, and a spacing of about one sd, by successive parabolas."""
    low, high = prior.span
    closeness = 0.02 if prior.empirical else 0.7
    for _ in range(_MOST_NODES):
        left, centre, right = (profile(middle + side * step) for side in (-1, 0, 1))
        bend, slope = max(2 * centre - left - right, 1e-9), (right - left) / 2
        wanted = min(prior.step, step / math.sqrt(bend) * (0.2 if prior.empirical else 1))
        move = float(np.clip(slope / bend, -4, 4)) * step
        flat = abs(slope) < 1e-6 or not low < middle + move < high
        if (abs(move) <= closeness * wanted or flat) and 0.7 < step / wanted < 1.2:
            return middle, step
        for moved in (middle + move, middle + move / 4, middle):
            if low <= moved <= high and profile(moved) >= centre:
                break
        if moved == middle and step < 1.2 * wanted:
            return middle, step
        middle, step = moved, wanted
    raise LimitError("the posterior of the hyperparameter has no maximum that can be found")


def _nodes(
    profile: Callable[[float], float],
    middle: float,
    step: float,
    span: tuple[float, float],
    margin: float,
) -> Floats:
    """Even steps to both sides, on which the trapezoid rule integrates θ out."""
    thetas, best = [middle], profile(middle)
    for side in (-step, step):
        theta = middle
        while profile(theta) > best - margin + 3 and span[0] < theta + side < span[1]:
            theta += side
            thetas.append(theta)
            best = max(best, profile(theta))
            if len(thetas) > _MOST_NODES:
                raise LimitError(f"the hyperparameter needs more than {_MOST_NODES} nodes")
    return np.sort([theta for theta in thetas if profile(theta) > best - 2 * margin])

"""Which terms and which values of the hyperparameter the chains have to visit.

Both are read from the approximate evidence of one seed's data, with a margin for its error.
"""

from dataclasses import replace

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy, Truncated, hyperparameter
from invstore.engine.sampling.approximation import Approximation, approximate
from invstore.engine.sampling.likelihood import Likelihood
from invstore.engine.sampling.profile import Profile
from invstore.engine.sampling.target import Target
from invstore.engine.sampling.terms import (
    FIRST_TERMS,
    MAX_TERMS,
    Source,
    enough,
    on_first,
    within_limit,
)

_NO_START: Floats = np.empty(0)


def find_target(prior: Hierarchy, source: Source, margin: float) -> Target:
    """The states whose approximate log posterior is within the margin of the best."""
    match prior:
        case Truncated():
            return _truncated(prior, source, margin)
        case Continuous():
            return _continuous(prior, source, margin)
    assert isinstance(prior, Fixed)
    return _fixed(prior, source)


def _fixed(prior: Fixed, source: Source) -> Target:
    terms, start = FIRST_TERMS, _NO_START
    while True:
        found = on_first(prior, source.likelihood(terms), terms, start)
        if (wanted := enough([found], [prior], np.ones(1))) == terms:
            return replace(Target.of(found), priors=[prior])
        terms, start = wanted, found.coefficients


def _truncated(prior: Truncated, source: Source, margin: float) -> Target:
    def fitted(likelihood: Likelihood, terms: int, start: Floats, best: int) -> Approximation:
        return approximate(likelihood, prior.law, prior.scales(1.0 * first(terms)), start, best)

    if terms := prior.terms:
        whole = fitted(source.likelihood(within_limit(terms)), terms, _NO_START, terms)
        return replace(Target.of(whole), priors=[prior.given(terms)])
    terms, start, best = FIRST_TERMS, _NO_START, 1
    while True:
        likelihood = source.likelihood(within_limit(terms))
        # The likelihood is expanded at the mode under the best M, which may move in turn.
        for _ in range(6):
            found = fitted(likelihood, terms, start, best)
            score = found.log_evidence + prior.log_weights(first(terms))
            before, best = best, int(score.argmax()) + 1
            start = found.mode(best)
            if score[best - 1] < score[before - 1] + 1:
                break
        # A value with large variances counts more in the spread than its probability says.
        spreads = np.log(np.cumsum(found.scales**2 @ found.root**2) + np.finfo(float).tiny)
        mean = np.logaddexp.reduce(score + spreads) - np.logaddexp.reduce(score)
        slack = np.maximum(spreads - mean, 0)
        plausible = (np.flatnonzero(score + slack > score.max() - margin) + 1).tolist()
        hidden = terms < MAX_TERMS and source.hides(terms)
        if plausible[-1] + max(2, terms // 8) <= terms and not hidden:
            break
        terms = min(2 * terms, max(MAX_TERMS, terms + 1))
    counts = np.arange(max(1, plausible[0] - 1), plausible[-1] + 2)
    terms = int(counts[-1])
    return Target(
        approximations=[fitted(source.likelihood(terms), terms, start, best)],
        which=np.zeros(counts.size, int),
        terms=counts,
        log_prior=prior.log_weights(counts),
        hyperparameters={hyperparameter(prior): counts.astype(float)},
        priors=[prior.given(count) for count in counts.tolist()],
        borders=(0, counts.size - 1) if counts[0] > 1 else (counts.size - 1,),
    )


def _continuous(prior: Continuous, source: Source, margin: float) -> Target:
    terms, start = FIRST_TERMS, _NO_START
    middle, step = sum(prior.span) / 2, prior.step
    while True:
        profile = Profile(prior, source.likelihood(terms), terms, start)
        middle, step = profile.summit(middle, step)
        wanted = enough([profile.given(middle)], [prior.given(middle)], np.ones(1))
        if terms < MAX_TERMS and source.hides(terms):
            wanted = max(wanted, min(2 * terms, MAX_TERMS))
        if wanted == terms:
            if prior.empirical:
                thetas: Floats = np.array([middle := profile.maximum(middle, step)])
            else:
                thetas = profile.nodes(middle, step, margin)
            scores = np.array([profile.score(theta) for theta in thetas])
            target = replace(
                Target.of(*map(profile.given, thetas)),
                log_prior=prior.log_density(thetas),
                hyperparameters={hyperparameter(prior): prior.value(thetas)},
                priors=[prior.given(theta) for theta in thetas],
                borders=tuple(np.flatnonzero(scores < scores.max() - margin + 3)),
            )
            if (wanted := enough(target.approximations, target.priors, target.weights)) == terms:
                return target
        terms, start = wanted, profile.given(middle).coefficients

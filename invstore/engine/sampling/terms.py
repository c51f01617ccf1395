"""How many terms of a series the chains need."""

from abc import ABC, abstractmethod

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.hierarchy import Fixed
from invstore.engine.sampling.approximation import Approximation, approximate
from invstore.engine.sampling.likelihood import Likelihood
from invstore.errors import LimitError

FIRST_TERMS, MAX_TERMS = 16, 2560
# A term is left at its prior if the data have less than this share of the prior's information on
# it. All such terms together would change a distance by 0.2% or less.
_UNINFORMED = 0.03


class Source(ABC):
    """One seed's data, in the prior's basis."""

    @abstractmethod
    def likelihood(self, terms: int) -> Likelihood:
        """Of the first terms."""

    @abstractmethod
    def hides(self, terms: int) -> bool:
        """Whether later terms may hold enough signal to move a hyperparameter."""


def within_limit(terms: int) -> int:
    if terms > MAX_TERMS:
        raise LimitError(
            f"more than {MAX_TERMS:,} terms matter, which is the limit where a Markov chain is "
            "needed; use a smoother prior, fewer terms or a smaller n"
        )
    return terms


def on_first(prior: Fixed, likelihood: Likelihood, terms: int, start: Floats) -> Approximation:
    """The posterior of the first terms, found from the coefficients `start`."""
    scales, gain = prior.scales(1.0 * first(terms)), likelihood.gain(prior.tail(terms))
    xi = start / scales[: start.size].clip(min=1e-150)
    # A start that these scales make implausible is no help.
    return approximate(likelihood, prior.law, scales, xi * (np.abs(xi) < 30), gain=gain)


def enough(found: list[Approximation], priors: list[Fixed], weights: Floats) -> int:
    """The number of terms to try next, which is the present one if that is enough."""
    terms = found[0].size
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

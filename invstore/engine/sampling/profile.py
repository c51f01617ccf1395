"""The approximate posterior of a continuous hyperparameter: its summit, and nodes to sum it on."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.hierarchy import Continuous
from invstore.engine.sampling.approximation import Approximation
from invstore.engine.sampling.likelihood import Likelihood
from invstore.engine.sampling.target import Target
from invstore.engine.sampling.terms import on_first
from invstore.errors import LimitError

_MOST_NODES = 200


class _Care(NamedTuple):
    spacing: float  # Of the points that a parabola goes through, in sds.
    closeness: float  # The move at which the search ends, in spacings.
    level: float  # The rise over one spacing below which there is no slope.


_ROUGHLY, _CLOSELY = _Care(1, 0.7, 1e-2), _Care(0.2, 0.02, 1e-6)


class Profile:
    """On a given number of terms. The first fit starts from the coefficients `start`."""

    def __init__(
        self, prior: Continuous, likelihood: Likelihood, terms: int, start: Floats
    ) -> None:
        self._prior, self._likelihood, self._terms, self._start = prior, likelihood, terms, start
        self._found: dict[float, Approximation] = {}

    def given(self, theta: float) -> Approximation:
        if theta not in self._found:
            near = min(self._found, key=lambda other: abs(other - theta), default=None)
            start = self._start if near is None else self._found[near].coefficients
            prior = self._prior.given(theta)
            self._found[theta] = on_first(prior, self._likelihood, self._terms, start)
        return self._found[theta]

    def score(self, theta: float) -> float:
        """The log posterior, or the log evidence if that is to be maximised."""
        log_prior = 0 if self._prior.empirical else self._prior.log_density(np.array(theta))
        return float(self.given(theta).log_evidence[-1] + log_prior)

    def summit(self, middle: float, step: float) -> tuple[float, float]:
        """A θ within one sd of the best, and a spacing of about one sd."""
        return self._ascend(self.score, middle, step, _ROUGHLY)

    def maximum(self, middle: float, step: float) -> float:
        """From the summit, the θ of the greatest evidence. No chain will correct this one."""
        return self._ascend(cache(self._log_evidence), middle, _CLOSELY.spacing * step, _CLOSELY)[0]

    def nodes(self, middle: float, step: float, margin: float) -> Floats:
        """Even steps to both sides of the summit, on which the trapezoid rule integrates θ out."""
        thetas, best, (low, high) = [middle], self.score(middle), self._prior.span
        for side in (-step, step):
            theta = middle
            while self.score(theta) > best - margin + 3 and low < theta + side < high:
                theta += side
                thetas.append(theta)
                best = max(best, self.score(theta))
                if len(thetas) > _MOST_NODES:
                    raise LimitError(f"the hyperparameter needs more than {_MOST_NODES} nodes")
        return np.sort([theta for theta in thetas if self.score(theta) > best - 2 * margin])

    def _log_evidence(self, theta: float) -> float:
        """By importance sampling, on draws that are the same for every θ."""
        z = np.random.default_rng(0).standard_normal((max(16, 2**14 // self._terms), self._terms))
        with np.errstate(all="ignore"):
            draws = Target.of(self.given(theta)).at(np.zeros(2 * len(z), int), np.vstack([z, -z]))
        return float(np.logaddexp.reduce(draws.excess) - np.log(draws.excess.size))

    def _ascend(
        self, score: Callable[[float], float], middle: float, step: float, care: _Care
    ) -> tuple[float, float]:
        """By successive parabolas."""
        (low, high), (spacing, closeness, level) = self._prior.span, care
        for _ in range(_MOST_NODES):
            left, centre, right = (score(middle + side * step) for side in (-1, 0, 1))
            bend, slope = max(2 * centre - left - right, 1e-9), (right - left) / 2
            wanted = min(self._prior.step, spacing * step / math.sqrt(bend))
            move = float(np.clip(slope / bend, -4, 4)) * step
            flat = abs(slope) < level or not low < middle + move < high
            if (abs(move) <= closeness * wanted or flat) and 0.7 < step / wanted < 1.2:
                return middle, step
            for moved in (middle + move, middle + move / 4, middle):
                if low <= moved <= high and score(moved) >= centre:
                    break
            if moved == middle and step < 1.2 * wanted:
                return middle, step
            middle, step = moved, wanted
        raise LimitError("the posterior of the hyperparameter has no maximum that can be found")

"""A study's prior on a user's data, with what they leave open integrated out.

That may be the noise level, the offset and the scale. The inference itself is a study's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from invstore.engine.fitting import terms
from invstore.engine.fitting.anchored import Anchored
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.mixed import Member, Mixed
from invstore.engine.fitting.padded import widened
from invstore.engine.fitting.terms import Measured
from invstore.engine.functions import RandomFunction, View
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy
from invstore.engine.laws import Normal
from invstore.engine.observations import Points
from invstore.engine.operators import Operator
from invstore.engine.priors.prior import Expansion
from invstore.engine.sequences.coefficients import ZERO

_NEGLIGIBLE = 7  # In the log posterior.
_SCALE_SD = 5  # Of the logarithm of a scale that is not given, around that of the data.


@dataclass(frozen=True, kw_only=True)
class Task:
    data: Measurements
    operator: Operator
    prior: Expansion
    free_scale: bool
    free_offset: bool  # If so, y has a weighted mean of zero.
    wide: bool  # Whether the data are to lie in the middle half of the prior's domain.
    terms: int  # At least so many are needed to follow the data.

    @property
    def freedom(self) -> int:
        return self.data.n - self.free_offset

    def observed(self, sigma: float) -> Measured:
        data, operator = self.data, self.operator
        x = widened(data.x) if self.wide else data.x
        points = Points(x, data.weights / data.weights.sum())
        if self.free_offset or (self.wide and operator.smoothing):
            anchor = points if self.free_offset else Points(widened(np.zeros(1)))
            gain = (1.0 + self.wide) ** operator.smoothing
            operator = Anchored(inner=operator, anchor=anchor, gain=gain)
        return Measured(
            operator=operator,
            truth=ZERO,
            beta=math.nan,
            n=data.n,
            points=points,
            sigma=sigma * math.sqrt(data.n / data.weights.sum()),
            y=data.y,
            terms=self.terms,
        )

    def member(self, prior: Hierarchy, sigma: float) -> Member:
        data, total = self.data, self.data.weights.sum()
        function = terms.function(prior, self.observed(sigma))
        # The engine's evidence is relative to that of f = 0.
        squares = data.weights @ data.y**2 + data.scatter
        null = data.log_constant - self.freedom * math.log(sigma) - squares / sigma**2 / 2
        null += self.free_offset * math.log(2 * math.pi / total) / 2
        return Member(
            function=function,
            sigma=None if data.known else sigma,
            offset_sd=self.free_offset * sigma / math.sqrt(total),
            log_evidence=float(null + function.hyperposterior.log_evidence),
        )

    def squares(self, function: RandomFunction) -> float:
        """The posterior mean of the weighted sum of squared residuals."""
        data, count = self.data, min(max(10**7 // self.data.y.size, 20), 4000)
        view = View(widened(data.x) if self.wide else data.x, image=True)
        fitted = function.draws(view, count, np.random.default_rng(0))
        return float(np.mean((fitted - data.y) ** 2 @ data.weights)) + data.scatter


def with_free_scale(prior: Hierarchy) -> Hierarchy:
    """A prior that has no hyperparameter gets a log-normal factor, so that it can adapt."""
    if not isinstance(prior, Fixed):
        return prior
    constant = math.log(math.sqrt(2 * math.pi) * _SCALE_SD)
    return Continuous(
        operator=prior.operator,
        basis=prior.basis,
        law=prior.law,
        variable="posterior_scale",
        value=np.exp,
        log_density=lambda t: -((t / _SCALE_SD) ** 2) / 2 - constant,
        scales=lambda t, k: math.exp(t) * prior.scales(k),
        span=(-40, 40),
        step=0.3,
        empirical=False,
    )


def named_posterior(task: Task, guess: float) -> Mixed:
    """An unknown σ has the prior 1/σ from a fifth of the guess on: at zero, f fits any data."""
    prior = task.prior.hierarchy(task.observed(guess))
    prior = with_free_scale(prior) if task.free_scale else prior
    count = terms.enough_terms(replace(prior, law=Normal()), task.observed(guess))
    task, exact = replace(task, terms=count), prior.law.is_gaussian
    if task.data.known:
        member = task.member(prior, 1)
        return Mixed([member], np.array([member.log_evidence if exact else 0]), exact)

    step = 1.25 / math.sqrt(2 * task.freedom)
    at = cache(lambda j: task.member(prior, guess * math.exp(j * step)))
    squares = cache(lambda j: task.squares(at(j).function) / guess**2)

    def rise(j: int) -> float:
        if exact:
            return at(j + 1).log_evidence - at(j).log_evidence
        # A chain gives no evidence, but its slope in log σ is E(squares)/σ² − freedom.
        fall = math.exp(-2 * j * step) * -math.expm1(-2 * step)
        return (squares(j) + squares(j + 1)) / 4 * fall - task.freedom * step

    heights = _plausible(rise, -int(math.log(5) / step), step, task.freedom)
    members, joint = [at(j) for j in heights], np.array(list(heights.values()))
    if exact:
        joint += members[0].log_evidence - joint[0] + math.log(step)
    return Mixed(members, joint, exact)


def _plausible(
    rise: Callable[[int], float], least: int, step: float, freedom: int
) -> dict[int, float]:
    """The log posterior where it matters on a lattice of log σ, from its rise at each step."""
    j = 0
    for _ in range(30):  # Each jump is to the mode that fixed residuals would give.
        ratio = max(1 + rise(j) / step / freedom, 0.1)
        jump = max(round(math.log(ratio) / 2 / step), least - j)
        if abs(jump) <= 2:
            break
        j += jump
    heights, low, high = {j: 0.0}, j, j
    while True:
        floor = max(heights.values()) - _NEGLIGIBLE
        if heights[high] > floor:
            heights[high + 1] = heights[high] + rise(high)
            high += 1
        elif low > least and heights[low] > floor:
            heights[low - 1] = heights[low] - rise(low - 1)
            low -= 1
        else:
            return {j: height for j, height in sorted(heights.items()) if height > floor}

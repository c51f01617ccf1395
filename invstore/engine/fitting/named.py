"""A study's prior on a user's data, with what they leave open integrated out.

That may be the noise level, the offset and the scale. The inference itself is a study's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.basis import System
from invstore.engine.data import Data
from invstore.engine.dense.conjugate import DenseConjugate, Problem
from invstore.engine.dense.terms import Projected
from invstore.engine.fitting.anchored import Anchored
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.mixed import Member, Mixed, widened
from invstore.engine.functions import RandomFunction, View
from invstore.engine.gauges import Gauge
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy
from invstore.engine.infer import infer
from invstore.engine.laws import Normal
from invstore.engine.noise import Noise
from invstore.engine.norms import Norm
from invstore.engine.observations import Points, Scattered
from invstore.engine.operators import Operator
from invstore.engine.posterior import Inference
from invstore.engine.priors.prior import Expansion
from invstore.engine.sequences.sums import tail_sum

_NEGLIGIBLE = 8  # In the log posterior.
_SCALE_SD = 5  # Of the logarithm of a scale that is not given, around that of the data.


@dataclass(frozen=True, kw_only=True)
class Task:
    data: Measurements
    operator: Operator
    prior: Expansion
    free_scale: bool
    free_offset: bool  # If so, y has a weighted mean of zero.
    wide: bool  # Whether the data are to lie in the middle half of the prior's domain.

    @property
    def freedom(self) -> int:
        return self.data.n - self.free_offset

    def observed(self, sigma: float) -> Scattered:
        data, operator = self.data, self.operator
        x = widened(data.x) if self.wide else data.x
        if self.free_offset or (self.wide and operator.smoothing):
            mean = Points(x, data.weights / data.weights.sum())
            anchor = mean if self.free_offset else Points(widened(np.zeros(1)))
            gain = (1.0 + self.wide) ** operator.smoothing
            operator = Anchored(inner=operator, anchor=anchor, gain=gain)
        return Scattered.observed(operator, x, data.y, sigma / np.sqrt(data.weights))

    def hierarchy(self) -> Hierarchy:
        prior = self.prior.hierarchy(replace(self.observed(1), n=self.data.n))
        if not (self.free_scale and isinstance(prior, Fixed)):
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

    def member(self, prior: Hierarchy, sigma: float) -> Member:
        data, total = self.data, self.data.weights.sum()
        inference = _inference(prior, self.observed(sigma))
        function = inference.posterior(Noise.silence(inference.width)).function()
        # The engine's evidence is relative to that of f = 0.
        squares = data.weights @ data.y**2 + data.scatter
        null = data.log_constant - self.freedom * math.log(sigma) - squares / sigma**2 / 2
        null += self.free_offset * math.log(2 * math.pi / total) / 2
        return Member(
            function=function,
            sigma=None if data.known else sigma,
            offset_sd=self.free_offset * sigma / math.sqrt(total),
            log_joint=null + function.hyperposterior.log_evidence,
        )


class OwnNorm(Norm):
    """The length of a prior's own coefficients. It only decides how many of them matter."""

    kind = "own"

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        zero = np.zeros(terms)
        return Gauge(rows=np.eye(terms), truth=zero, rest=0, tail=lambda v: tail_sum(v, terms + 1))


def _inference(prior: Hierarchy, data: Data) -> Inference:
    inference = infer(prior, data, OwnNorm())
    if isinstance(prior, Fixed) and isinstance(inference, Projected) and inference.terms <= 256:
        # A value at a point needs more terms than a norm does.
        linear = data.likelihood(prior.basis, terms := 4 * inference.terms)
        problem = Problem(linear, OwnNorm().gauge(data, prior.basis, terms))
        return Projected(linear, DenseConjugate(problem, prior))
    return inference


def named_posterior(task: Task, guess: float) -> Mixed:
    """An unknown σ has the prior 1/σ from a fifth of the guess on: at zero, f fits any data."""
    prior = task.hierarchy()
    exact = prior.law.is_gaussian
    if task.data.known:
        member = task.member(prior, 1)
        return Mixed([member if exact else replace(member, log_joint=0)], exact)
    step = 1.25 / math.sqrt(2 * task.freedom)
    gaussian = replace(prior, law=Normal())
    at = cache(lambda j: task.member(gaussian, guess * math.exp(j * step)))
    places = _plausible(lambda j: at(j).log_joint, -int(math.log(5) / step), step, task.freedom)
    if exact:
        members = [replace(at(j), log_joint=at(j).log_joint + math.log(step)) for j in places]
        return Mixed(members, True)
    sigmas = guess * np.exp(np.array(places) * step)
    return Mixed(_weighed([task.member(prior, sigma) for sigma in sigmas], sigmas, task), False)


def _plausible(height: Callable[[int], float], least: int, step: float, freedom: int) -> range:
    """The places on a lattice of log σ that hold its posterior."""
    j = 0
    for _ in range(30):  # Each jump is to the mode that fixed residuals would give.
        slope = (height(j + 1) - height(j)) / step
        jump = max(round(math.log(max(1 + slope / freedom, 0.1)) / 2 / step), least - j)
        if abs(jump) <= 2:
            break
        j += jump
    low, high = j, j + 1
    while True:
        floor = max(map(height, range(low, high + 1))) - _NEGLIGIBLE
        if height(high) > floor:
            high += 1
        elif low > least and height(low) > floor:
            low -= 1
        else:
            kept = [j for j in range(low, high + 1) if height(j) > floor]
            return range(kept[0], kept[-1] + 1)


def _weighed(members: list[Member], sigmas: Floats, task: Task) -> list[Member]:
    """A chain gives no evidence, but it gives its slope in log σ: E(squares)/σ² − freedom."""
    data, rng = task.data, np.random.default_rng(0)
    view = View(widened(data.x) if task.wide else data.x, image=True)

    def squares(function: RandomFunction) -> float:
        fitted = function.draws(view, min(max(10**7 // data.y.size, 20), 2000), rng)
        return float(np.mean((fitted - data.y) ** 2 @ data.weights)) + data.scatter

    found = np.array([squares(member.function) for member in members])
    rises = -(found[1:] + found[:-1]) / 4 * np.diff(sigmas**-2.0)
    heights = np.append(0, rises.cumsum()) - task.freedom * np.log(sigmas)
    return [replace(m, log_joint=h) for m, h in zip(members, heights, strict=True)]

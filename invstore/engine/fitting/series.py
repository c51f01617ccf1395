"""A study's series prior on a user's data.

The inference is a study's own, at each value of an unknown noise level.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.fitting.measured import Probes, measured
from invstore.engine.fitting.task import Task
from invstore.engine.functions import Hyperposterior, Marginals, RandomFunction, View
from invstore.engine.hierarchy import Hierarchy
from invstore.engine.infer import infer
from invstore.engine.noise import Noise

_NEGLIGIBLE = 7  # In the log posterior.


class SeriesPosterior(RandomFunction):
    """A mixture over σ. It is exact under Gaussian coefficients, and else made of chains."""

    def __init__(self, task: Task, prior: Hierarchy) -> None:
        self._task, self._prior, self._exact = task, prior, prior.law.is_gaussian
        self._freedom = task.data.n - task.offset
        self._given = cache(self._posterior)
        self._sigmas, joint = ([1.0], np.zeros(1)) if task.data.known else self._noise_levels()
        self._weights = np.exp(joint - joint.max()) / np.exp(joint - joint.max()).sum()
        self._members = [self._given(sigma) for sigma in self._sigmas]
        # Of the offset, given f.
        self._offset_sds = task.offset * np.array(self._sigmas) / math.sqrt(task.data.weights.sum())

        laws = [member.hyperposterior for member in self._members]
        values = {key: np.concatenate([law.values[key] for law in laws]) for key in laws[0].values}
        if not task.data.known:
            values["sigma"] = np.repeat(self._sigmas, [law.probabilities.size for law in laws])
        masses = [w * law.probabilities for w, law in zip(self._weights, laws, strict=True)]
        evidence = self._log_evidence(self._sigmas[0]) + np.logaddexp.reduce(joint)
        self.hyperposterior = Hyperposterior(values, np.concatenate(masses), evidence)

    def extras(self) -> dict[str, Floats]:
        sizes = [found["ess"] for member in self._members if "ess" in (found := member.extras())]
        return super().extras() | ({"ess": np.min(sizes, axis=0)} if sizes else {})

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(self._weights.size, count, p=self._weights)
        values = np.empty((count, len(view.x)))
        for place, size in zip(*np.unique(chosen, return_counts=True), strict=True):
            offsets = view.image * self._offset_sds[place] * rng.standard_normal((size, 1))
            values[chosen == place] = self._members[place].draws(view, int(size), rng) + offsets
        return values

    def marginals(self, view: View) -> Marginals:
        if not self._exact:
            # Rare numbers of terms carry much of an sd, so a quick chain runs long.
            return self.empirical(view, self._members[0].most // 4)
        laws = []
        for weight, member, sd in zip(self._weights, self._members, self._offset_sds, strict=True):
            weights, means, variances = member.marginals(view)
            laws.append((weight * weights, means, variances + view.image * sd**2))
        return Marginals(*map(np.concatenate, zip(*laws, strict=True)))

    def _posterior(self, sigma: float) -> RandomFunction:
        data = measured(self._task, self._prior.operator, sigma)
        inference = infer(replace(self._prior, operator=data.operator), data, Probes())
        return inference.posterior(Noise.silence(inference.width)).function()

    def _log_evidence(self, sigma: float) -> float:
        """The engine's is relative to that of f = 0."""
        data = self._task.data
        squares = data.weights @ data.y**2 + data.scatter
        null = data.log_constant - self._freedom * math.log(sigma) - squares / sigma**2 / 2
        null += self._task.offset * math.log(2 * math.pi / data.weights.sum()) / 2
        return float(null + self._given(sigma).hyperposterior.log_evidence)

    def _squares(self, sigma: float) -> float:
        """The posterior mean of the weighted sum of squared residuals."""
        data = self._task.data
        count = min(max(10**7 // data.y.size, 20), 4000)
        fitted = self._given(sigma).draws(View(data.x, True), count, np.random.default_rng(0))
        return float(np.mean((fitted - data.y) ** 2 @ data.weights)) + data.scatter

    def _noise_levels(self) -> tuple[list[float], Floats]:
        """Those that matter, and their log masses over the evidence at the first."""
        task, step, squares = self._task, 1.25 / math.sqrt(2 * self._freedom), cache(self._squares)

        def sigma(j: int) -> float:
            return task.sigma * math.exp(j * step)

        def rise(j: int) -> float:
            low, high = sigma(j), sigma(j + 1)
            if self._exact:
                return self._log_evidence(high) - self._log_evidence(low)
            # A chain gives no evidence, but its slope in log σ is E(squares)/σ² − freedom.
            return (squares(low) + squares(high)) / 4 * (low**-2 - high**-2) - self._freedom * step

        least = math.ceil(math.log(task.least_sigma / task.sigma) / step)
        heights = _plausible(rise, least, step, self._freedom)
        joint = np.array(list(heights.values()))
        return list(map(sigma, heights)), joint - joint[0] + math.log(step)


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

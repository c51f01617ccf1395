"""Posteriors at several noise levels as one, and a posterior on a wider domain than the user's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.functions import Hyperposterior, Marginals, RandomFunction, View


def widened(x: Floats) -> Floats:
    """Places [0, 1] in the middle half of itself, away from any boundary condition."""
    return x / 2 + 1 / 4


class Widened(RandomFunction):
    def __init__(self, inner: RandomFunction) -> None:
        self._inner, self.hyperposterior = inner, inner.hyperposterior

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        return self._inner.draws(view._replace(x=widened(view.x)), count, rng)

    def marginals(self, view: View) -> Marginals:
        return self._inner.marginals(view._replace(x=widened(view.x)))


@dataclass(frozen=True)
class Member:
    function: RandomFunction
    sigma: float | None  # None if it is known.
    offset_sd: float  # Of the offset, given f.
    log_joint: float  # Of the data and this noise level, up to a constant if a chain was used.


class Mixed(RandomFunction):
    def __init__(self, members: Sequence[Member], has_evidence: bool) -> None:
        total = float(np.logaddexp.reduce([member.log_joint for member in members]))
        self._members = members
        self._weights = np.exp([member.log_joint - total for member in members])
        self._weights /= self._weights.sum()
        laws = [member.function.hyperposterior for member in members]
        values = {key: np.concatenate([law.values[key] for law in laws]) for key in laws[0].values}
        if members[0].sigma is not None:
            sizes = [law.probabilities.size for law in laws]
            values["sigma"] = np.repeat([float(member.sigma or 0) for member in members], sizes)
        masses = [w * law.probabilities for w, law in zip(self._weights, laws, strict=True)]
        evidence = total if has_evidence else np.nan
        self.hyperposterior = Hyperposterior(values, np.concatenate(masses), evidence)

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(self._weights.size, count, p=self._weights)
        values = np.empty((count, len(view.x)))
        for place, size in zip(*np.unique(chosen, return_counts=True), strict=True):
            member = self._members[place]
            offsets = view.image * member.offset_sd * rng.standard_normal((size, 1))
            values[chosen == place] = member.function.draws(view, int(size), rng) + offsets
        return values

    def marginals(self, view: View) -> Marginals:
        laws = []
        for weight, member in zip(self._weights, self._members, strict=True):
            weights, means, variances = member.function.marginals(view)
            if len(self._members) > 1 and not variances.any():
                return super().marginals(view)  # As many draws in all as each would take.
            variances = np.broadcast_to(variances + view.image * member.offset_sd**2, means.shape)
            laws.append((weight * weights, means, variances))
        return Marginals(*map(np.concatenate, zip(*laws, strict=True)))

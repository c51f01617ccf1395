"""Posteriors at several noise levels as one, and posteriors on another domain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.fitting.padded import widened
from invstore.engine.functions import Hyperposterior, Marginals, RandomFunction, View


def _empirical(function: RandomFunction, view: View, count: int) -> Marginals:
    draws = function.draws(view, count, np.random.default_rng(0))
    return Marginals(np.full(count, 1 / count), draws, np.zeros((1, 1)))


class _Wrapped(RandomFunction):
    def __init__(self, inner: RandomFunction) -> None:
        self._inner, self.hyperposterior = inner, inner.hyperposterior

    def extras(self) -> dict[str, Floats]:
        return self._inner.extras()


class Widened(_Wrapped):
    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        return self._inner.draws(view._replace(x=widened(view.x)), count, rng)

    def marginals(self, view: View) -> Marginals:
        return self._inner.marginals(view._replace(x=widened(view.x)))


class Supported(_Wrapped):
    """A density, which is zero outside [0, 1]."""

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        inside = view.x.clip(0, 1)
        return np.asarray(self._inner.draws(View(inside), count, rng) * (inside == view.x))

    def marginals(self, view: View) -> Marginals:
        # Fewer than usual, since each draw is normalised on a fine mesh.
        return _empirical(self, view, 5000)


@dataclass(frozen=True)
class Member:
    function: RandomFunction
    sigma: float | None  # None if it is known.
    offset_sd: float  # Of the offset, given f.
    log_evidence: float  # Given this noise level.


class Mixed(RandomFunction):
    def __init__(self, members: Sequence[Member], log_joint: Floats, exact: bool) -> None:
        """Unless they are exact, the members are chains and `log_joint` lacks a constant."""
        total = float(np.logaddexp.reduce(log_joint))
        self._members, self._exact, self._weights = members, exact, np.exp(log_joint - total)
        self._weights /= self._weights.sum()
        laws = [member.function.hyperposterior for member in members]
        values = {key: np.concatenate([law.values[key] for law in laws]) for key in laws[0].values}
        if members[0].sigma is not None:
            sizes = [law.probabilities.size for law in laws]
            values["sigma"] = np.repeat([float(member.sigma or 0) for member in members], sizes)
        masses = [w * law.probabilities for w, law in zip(self._weights, laws, strict=True)]
        evidence = total if exact else np.nan
        self.hyperposterior = Hyperposterior(values, np.concatenate(masses), evidence)

    def extras(self) -> dict[str, Floats]:
        sizes = [found["ess"] for m in self._members if "ess" in (found := m.function.extras())]
        return super().extras() | ({"ess": np.min(sizes, axis=0)} if sizes else {})

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(self._weights.size, count, p=self._weights)
        values = np.empty((count, len(view.x)))
        for place, size in zip(*np.unique(chosen, return_counts=True), strict=True):
            member = self._members[place]
            offsets = view.image * member.offset_sd * rng.standard_normal((size, 1))
            values[chosen == place] = member.function.draws(view, int(size), rng) + offsets
        return values

    def marginals(self, view: View) -> Marginals:
        if not self._exact:
            # Rare values of a hyperparameter carry much of an sd, so a quick chain runs long.
            return _empirical(self, view, self._members[0].function.most // 4)
        laws = []
        for weight, member in zip(self._weights, self._members, strict=True):
            weights, means, variances = member.function.marginals(view)
            laws.append((weight * weights, means, variances + view.image * member.offset_sd**2))
        return Marginals(*map(np.concatenate, zip(*laws, strict=True)))

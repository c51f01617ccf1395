"""The posterior in whitened coordinates: a state of the hyperparameter, and z."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints, first
from invstore.engine.hierarchy import Fixed
from invstore.engine.laws import Law, constants
from invstore.engine.sampling.approximation import Approximation


@dataclass(frozen=True, kw_only=True)
class Target:
    """The states are the values of the hyperparameter that the posterior can take, in order.

    Each is an approximation cut to a number of terms. Were these exact, z would be standard
    normal in every state. The z past a state's terms are standard normal by definition.
    """

    approximations: list[Approximation]
    which: Ints  # For each state, its approximation.
    terms: Ints
    log_prior: Floats
    values: dict[str, Floats] = field(default_factory=dict)  # By the hyperparameter's variable.
    priors: list[Fixed] = field(default_factory=list)  # Of a series, in each state.
    borders: tuple[int, ...] = ()  # The states next to those that were left out.

    @classmethod
    def of(cls, *approximations: Approximation) -> "Target":
        """A state for each whole approximation."""
        return cls(
            approximations=list(approximations),
            which=np.arange(len(approximations)),
            terms=np.array([a.scales.size for a in approximations]),
            log_prior=np.zeros(len(approximations)),
        )

    @property
    def size(self) -> int:
        return max(a.scales.size for a in self.approximations)

    @cached_property
    def weights(self) -> Floats:
        """The approximate posterior probability of each state."""
        states = zip(self.which, self.terms, strict=True)
        logs = self.log_prior + [self.approximations[i].log_evidence[m - 1] for i, m in states]
        weights = np.exp((logs - logs.max()).clip(min=-300))
        return np.asarray(weights / weights.sum())

    def sizes(self, rows: Floats) -> Floats:
        """In each state, about the mean of |rows·(f − posterior mean)|²."""
        variances, means = np.empty(self.terms.size), np.empty((self.terms.size, len(rows)))
        for index, a in enumerate(self.approximations):
            own, seen = self.which == index, (rows[:, : a.scales.size] * a.scales) @ a.root
            variances[own] = np.sum(seen**2, axis=0).cumsum()[self.terms[own] - 1]
            means[own] = (seen * a.centre).cumsum(axis=1).T[self.terms[own] - 1]
        return np.asarray(variances + np.sum((means - self.weights @ means) ** 2, axis=1))

    @cached_property
    def _log_volumes(self) -> Floats:
        logs = [
            np.log(np.sqrt(2 * np.pi) * a.root.diagonal()) - constants(a.law)[0]
            for a in self.approximations
        ]
        return np.array([logs[i][:m].sum() for i, m in zip(self.which, self.terms, strict=True)])

    def log_evidence(self) -> float:
        """Of the last state, by importance sampling on draws that are the same for every target."""
        z = np.random.default_rng(0).standard_normal((max(16, 2**14 // self.size), self.size))
        with np.errstate(all="ignore"):
            excess = self.excess(np.full(2 * len(z), self.terms.size - 1), np.vstack([z, -z]), 1)[0]
        return float(np.logaddexp.reduce(excess) - np.log(excess.size))

    def groups(self, states: Ints) -> Iterator[tuple[Approximation, Ints | slice, Floats]]:
        """Each approximation, the chains that are in it, and which terms they have, as 1 or 0."""
        which = self.which[states]
        for index, approximation in enumerate(self.approximations):
            chains = np.flatnonzero(which == index) if len(self.approximations) > 1 else slice(None)
            terms = self.terms[states[chains]]
            if terms.size:
                active = first(approximation.scales.size) <= terms[:, None]
                yield approximation, chains, active.astype(float)

    def coefficients(self, states: Ints, z: Floats, centred: bool = False) -> Floats:
        """f, or what z adds to its value at z = 0."""
        f = np.zeros(z.shape)
        for a, chains, active in self.groups(states):
            size = a.scales.size
            f[chains, :size] = (
                (active * (a.centre * (not centred) + z[chains, :size])) @ a.root.T * a.scales
            )
        return f

    def excess(
        self, states: Ints, z: Floats, step: float, weigh: bool = True
    ) -> tuple[Floats, Floats]:
        """The log posterior less the log density of a standard normal z, and its gradient in z.

        The gradient only steers, and need not be exact. Unless `weigh`, only it is of use.
        """
        excess, force = (self.log_prior + self._log_volumes)[states], np.zeros(z.shape)
        for a, chains, active in self.groups(states):
            size = a.scales.size
            own = active * z[chains, :size]
            if a.likelihood.is_quadratic:
                force[chains, :size] = active * _force_of_law(a, active * a.centre, own, step)
                if not weigh:
                    continue
            xi = (active * a.centre + own) @ a.root.T
            value, slope = a.likelihood.evaluate(xi * a.scales)
            excess[chains] += value + np.vecdot(active, a.law.log_density(xi))
            excess[chains] += np.vecdot(own, own) / 2
            if not a.likelihood.is_quadratic:
                slope = slope * a.scales + _slope(a.law, xi, a.sd, step)
                force[chains, :size] = active * (slope @ a.root) + own
        return excess, force


def _slope(law: Law, xi: Floats, sd: Floats, step: float) -> Floats:
    """A difference over a step to each side needs only the log density, and spreads out a kink."""
    if law.is_gaussian:
        return -xi
    h = min(step, 0.5) * sd
    return (law.log_density(xi + h) - law.log_density(xi - h)) * (0.5 / h)


def _force_of_law(a: Approximation, centre: Floats, z: Floats, step: float) -> Floats:
    """Under a quadratic likelihood only the law is not as approximated. Single precision serves."""
    root, sd, parabolas = a.single
    xi = (centre + z).astype(np.float32) @ root.T
    return (_slope(a.law, xi, sd, step) - parabolas.gradient(xi)) @ root

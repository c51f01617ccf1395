"""The posterior in whitened coordinates: a state of the hyperparameter, and z."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, Ints, first
from invstore.engine.hierarchy import Fixed
from invstore.engine.laws import Law, constants
from invstore.engine.sampling.approximation import Approximation
from invstore.engine.sampling.likelihood import Likelihood

# How far a cheaper likelihood may move the posterior, in sds for each term.
_TOLERANCE = 0.002


class Position(NamedTuple):
    """Where each chain is, and what the target is there."""

    states: Ints
    z: Floats
    coefficients: Floats
    excess: Floats  # The log posterior less the log density of a standard normal z.
    force: Floats  # The gradient of that in z. It only steers, and need not be exact.


class _Terms(NamedTuple):
    """As (state, term), or as (chain, term)."""

    active: Floats  # 1 or 0.
    mode: Floats
    sd: Floats
    scales: Floats


@dataclass(frozen=True, kw_only=True)
class Target:
    """The states are the values of the hyperparameter that the posterior can take, in order.

    Each is an approximation cut to a number of terms. Were these exact, z would be standard
    normal in every state. The z of the terms that a state lacks are standard normal by definition.
    """

    approximations: list[Approximation]
    which: Ints  # For each state, its approximation.
    terms: Ints
    log_prior: Floats
    hyperparameters: dict[str, Floats] = field(default_factory=dict)  # In each state.
    priors: list[Fixed] = field(default_factory=list)  # Of a series, in each state.
    borders: tuple[int, ...] = ()  # The states next to those that were left out.

    @classmethod
    def of(cls, *approximations: Approximation) -> Target:
        """A state for each whole approximation."""
        return cls(
            approximations=list(approximations),
            which=np.arange(len(approximations)),
            terms=np.array([a.size for a in approximations]),
            log_prior=np.zeros(len(approximations)),
        )

    @cached_property
    def size(self) -> int:
        return max(a.size for a in self.approximations)

    @property
    def law(self) -> Law:
        return self.approximations[0].law

    @cached_property
    def weights(self) -> Floats:
        """The approximate posterior probability of each state."""
        logs = self.log_prior + [a.log_evidence[terms - 1] for a, terms in self._states()]
        weights = np.exp((logs - logs.max()).clip(min=-300))
        return np.asarray(weights / weights.sum())

    def spreads(self, rows: Floats) -> Floats:
        """In each state, about the mean of |rows·(f − posterior mean)|²."""
        variances = np.empty(self.terms.size)
        for index, a in enumerate(self.approximations):
            own, seen = self.which == index, (rows[:, : a.size] * a.scales) @ a.root
            variances[own] = np.sum(seen**2, axis=0).cumsum()[self.terms[own] - 1]
        means = (self._table.mode * self._table.scales) @ rows.T
        return np.asarray(variances + np.sum((means - self.weights @ means) ** 2, axis=1))

    def cheapest(self) -> Target:
        """The same posterior, with the cheapest likelihood that its draws cannot tell apart."""
        found, states = self, np.arange(max(48, self.terms.size)) % self.terms.size
        # The draws are widened, since the posterior may have longer tails.
        z = 1.5 * np.random.default_rng(0).standard_normal((states.size, self.size))
        f = (self._table.mode * self._table.scales)[states] + self.displacement(states, z)
        exact = self._likelihood(states, f)[0]
        for cheapen in (methodcaller("coarser"), methodcaller("rounded")):
            while trial := found._with(cheapen):
                with np.errstate(all="ignore"):
                    error = np.std(trial._likelihood(states, f)[0] - exact)
                if not error <= 1.5 * _TOLERANCE * math.sqrt(self.size):
                    break
                found = trial
        return found

    def groups(self, states: Ints) -> Iterator[tuple[Approximation, Ints | slice]]:
        """Each approximation that some chains are in, and those chains."""
        if len(self.approximations) == 1:
            yield self.approximations[0], slice(None)
            return
        order = np.argsort(which := self.which[states])
        ends = np.searchsorted(which[order], np.arange(len(self.approximations) + 1)).tolist()
        for a, (start, stop) in zip(self.approximations, pairwise(ends), strict=True):
            if start < stop:
                yield a, order[start:stop]

    def active(self, states: Ints) -> Floats:
        """Which terms each chain has, as 1 or 0."""
        return self._table.active[states]

    def displacement(self, states: Ints, z: Floats) -> Floats:
        """What z adds to the coefficients."""
        return self._rooted(states, self.active(states) * z) * self._table.scales[states]

    def at(self, states: Ints, z: Floats, step: float = 1.0) -> Position:
        """The force is that for paths with this step."""
        active, mode, sd, scales = (column[states] for column in self._table)
        own = active * z
        xi = mode + self._rooted(states, own)
        value, slope = self._likelihood(states, f := xi * scales)
        value += np.vecdot(active, self.law.log_density(xi)) + np.vecdot(own, own) / 2
        slope = slope * scales + _slope(self.law, xi, sd, step)
        force = active * self._rooted(states, slope, back=True) + own
        return Position(states, z, f, value + self._log_masses[states], force)

    def force(self, states: Ints, z: Floats, step: float) -> Floats:
        """Under a quadratic likelihood only the law exerts it, and single precision serves."""
        if not self.approximations[0].likelihood.is_quadratic:
            return self.at(states, z, step).force
        active, mode, force = self.active(states), self._table.mode[states], np.empty(z.shape)
        for a, chains in self.groups(states):
            root, sd, parabolas = a.single
            xi = mode[chains].astype(np.float32)
            xi += (active[chains] * z[chains]).astype(np.float32) @ root.T
            force[chains] = (_slope(a.law, xi, sd, step) - parabolas.gradient(xi)) @ root
        return active * force

    def _states(self) -> Iterator[tuple[Approximation, int]]:
        return zip((self.approximations[i] for i in self.which), self.terms.tolist(), strict=True)

    @cached_property
    def _table(self) -> _Terms:
        table = _Terms(*np.zeros((4, self.terms.size, self.size)))
        table.sd[:] = 1
        for i, (a, terms) in enumerate(self._states()):
            table.mode[i, : a.size], table.sd[i, : a.size] = a.mode(terms), a.sd
            table.scales[i, : a.size] = a.scales
        table.active[:] = (first(self.size) <= self.terms[:, None]) & (table.scales > 0)
        return table

    @cached_property
    def _log_masses(self) -> Floats:
        """Of each state: its prior, times the volume in ξ that its z stand for."""
        unit = math.log(2 * math.pi) / 2 - constants(self.law)[0]
        states = zip(self._states(), self._table.active, strict=True)
        volumes = [on[: a.size] @ (np.log(a.root.diagonal()) + unit) for (a, _), on in states]
        return np.asarray(self.log_prior + volumes)

    def _rooted(self, states: Ints, rows: Floats, back: bool = False) -> Floats:
        """Each chain's row times the root of its state, or times its transpose."""
        found = np.zeros(rows.shape)
        for a, chains in self.groups(states):
            found[chains, : a.size] = rows[chains, : a.size] @ (a.root if back else a.root.T)
        return found

    def _likelihood(self, states: Ints, f: Floats) -> tuple[Floats, Floats]:
        """Its logarithm and gradient. States that share it are evaluated together."""
        gains, [shared, *others] = self._gains[states], {a.likelihood for a in self.approximations}
        if not others:
            value, slope = shared.evaluate(gains * f)
            return value, gains * slope
        value, slope = np.empty(len(f)), np.zeros(f.shape)
        for a, chains in self.groups(states):
            own = chains, slice(a.size)
            value[chains], slope[own] = a.likelihood.evaluate(a.gain * f[own])
        return value, gains * slope

    @cached_property
    def _gains(self) -> Floats:
        return np.array([[a.gain] for a, _ in self._states()])

    def _with(self, change: Callable[[Likelihood], Likelihood | None]) -> Target | None:
        """With every likelihood changed, if each can be."""
        changed = {own: change(own) for own in {a.likelihood for a in self.approximations}}
        found = [
            replace(a, likelihood=new)
            for a in self.approximations
            if (new := changed[a.likelihood])
        ]
        return replace(self, approximations=found) if all(changed.values()) else None


def _slope(law: Law, xi: Floats, sd: Floats, step: float) -> Floats:
    """A difference over a step to each side needs only the log density, and spreads out a kink."""
    if law.is_gaussian:
        return -xi
    h = min(step, 0.5) * sd
    return (law.log_density(xi + h) - law.log_density(xi - h)) * (0.5 / h)

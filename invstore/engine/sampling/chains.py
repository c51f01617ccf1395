"""Many Markov chains, advanced together.

Hamiltonian paths turn z exactly as under the standard normal law, and are kicked only by what
the posterior has in excess of it. As n grows that excess shrinks, so a quarter turn in a single
step gives an independent draw. Between paths, the state of the hyperparameter jumps with z fixed.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Flags, Floats, Ints
from invstore.engine.sampling.diagnostics import smallest_effective_size
from invstore.engine.sampling.sweeps import is_log_concave, sweep
from invstore.engine.sampling.target import Position, Target
from invstore.errors import LimitError

# So many draws put a mean within 0.26% of an sd. Fewer do if its variance is part of a larger one.
DRAWS_FOR_MEAN = 150_000
_MIXED = 0.26  # The least effective sample size, as a share of the draws.
_MOST_STEPS = 256  # In a quarter turn.
_SWEEP = 16  # What a sweep costs, in steps.
# Gradients for each kept draw, past which the chains have failed; fewer if a gradient is slow.
_MOST_EFFORT, _MOST_WORK = 2**10, 2**25


class Draws(NamedTuple):
    """As (iteration, chain), with a last axis for the terms."""

    states: Ints
    coefficients: Floats
    # What each path's first momentum adds to the coefficients. Its mean is known to be zero.
    controls: Floats


class Chains:
    """Tuned and warmed up when made, with a first round of nearly independent `draws`."""

    draws: Draws

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target, self._rng = target, rng
        # With few terms a step costs little and many draws are needed, so there are more chains.
        self.count, self._round = (256, 16) if target.size <= 48 else (64, 24)
        self.least = self.count * self._round
        self._steps, self._turns, self._thinning = 1, 1.0, 1
        self._jumps = _proposals(target.weights)
        self._sweeps = not is_log_concave(target.law)
        self._room = self._empty(self._round)
        states = rng.choice(target.terms.size, self.count, p=target.weights)
        with np.errstate(all="ignore"):
            self._at = self._position(states, rng.standard_normal((self.count, target.size)))
            self._settle()

    def extend(self, count: int) -> None:
        """Goes on until there are at least so many draws."""
        done, iterations = len(self.draws.states), math.ceil(count / self.count)
        if iterations > len(self._room.states):
            self._room = self._empty(2 * iterations)
            for room, kept in zip(self._room, self.draws, strict=True):
                room[:done] = kept
        if iterations > done:
            with np.errstate(all="ignore"):
                self._run(done, iterations)

    def mean(self, count: int, weights: Floats | None = None) -> Floats:
        """Of the coefficients in the first draws, less the noise that the controls explain."""
        f, controls, slopes = self._regression(count)
        return np.asarray(np.average(f, 0, weights) - slopes * np.average(controls, 0, weights))

    def draws_for_mean(self) -> int:
        """How many draws put the mean of each term within a small share of the spread of all."""
        f, controls, slopes = self._regression(self.least)
        left, total = (f - slopes * controls).var(axis=0).max(), f.var(axis=0).sum()
        return round(DRAWS_FOR_MEAN * float(left / (total + np.finfo(float).tiny)))

    def _regression(self, count: int) -> tuple[Floats, Floats, Floats]:
        """The first draws' coefficients and controls, and the slopes of those on these."""
        f, controls = (a.reshape(-1, self.target.size)[:count] for a in self.draws[1:])
        squares = np.einsum("ik,ik->k", controls, controls).clip(min=np.finfo(float).tiny)
        products = np.einsum("ik,ik->k", f, controls) - f.mean(axis=0) * controls.sum(axis=0)
        return f, controls, (products / squares).clip(-1, 1)

    def ess(self) -> float:
        """The smallest effective sample size of a coefficient or of the hyperparameter."""
        states, f, _ = self.draws
        # A term or a state that is hardly ever met has no mean or spread to speak of.
        columns = [f.compress(np.count_nonzero(f, axis=(0, 1)) > states.size / 20, axis=2)]
        if np.bincount(states.ravel()).max() < 0.95 * states.size:
            columns.append(states[:, :, None].astype(float))
        return min(map(smallest_effective_size, columns))

    def _settle(self) -> None:
        """Each round that falls short is discarded, and the next one tries harder."""
        most = min(_MOST_EFFORT, max(32, _MOST_WORK // self.target.size**2))
        while True:
            self._tune()
            self._run(0, self._round)
            if (ess := self.ess()) >= _MIXED * self.least:
                return
            effort = (self._steps * self._turns + _SWEEP * self._sweeps) * self._thinning
            # A round that falls far short foretells several more doublings.
            shortfall = _MIXED * self.least / ess
            if effort * max(1, shortfall / 3) > most:
                raise LimitError(
                    f"the Markov chains have not mixed: {self.least:,} draws, each after "
                    f"{effort:,.0f} steps, have an effective sample size of {ess:.0f}; "
                    "the posterior is too far from a Gaussian one"
                )
            if self._thinning > self._turns and shortfall > 3:
                self._turns *= 2
            else:
                self._thinning *= 2

    def _tune(self) -> None:
        """Shortens the step until most paths are accepted. Chains that never move are restarted."""
        moved, rates = np.zeros(self.count, bool), list[float]()
        while len(rates) < 5:
            accepted = self._iterate()
            moved |= accepted
            rates.append(float(accepted.mean()))
            # Long paths mean a cusp, where a shorter step buys little acceptance.
            wanted = 0.8 if self._steps < 16 else 0.55
            if np.mean(rates) < wanted - 0.25 / len(rates) and self._steps < _MOST_STEPS:
                self._steps, rates = math.ceil(self._steps * (1.3 if rates[-1] > 0.3 else 2)), []
                self._at = self._position(self._at.states, self._at.z)
        if moved.any() and not moved.all():
            donors = np.arange(self.count)
            donors[~moved] = self._rng.choice(donors[moved], np.count_nonzero(~moved))
            self._at = Position._make(column[donors] for column in self._at)
            self._iterate()

    def _empty(self, iterations: int) -> Draws:
        shape = iterations, self.count, self.target.size
        return Draws(np.empty(shape[:2], int), np.empty(shape), np.empty(shape))

    def _run(self, start: int, stop: int) -> None:
        states, coefficients, controls = self._room
        for i in range(start, stop):
            for _ in range(self._thinning):
                self._iterate()
            states[i], coefficients[i] = self._at.states, self._at.coefficients
            controls[i] = self.target.displacement(self._at.states, self._push)
        self.draws = Draws(states[:stop], coefficients[:stop], controls[:stop])

    def _iterate(self) -> Flags:
        if self._sweeps:
            self._sweep()
        if len(self._jumps) > 1:
            self._jump()
        return self._travel()

    def _travel(self) -> Flags:
        """One Hamiltonian path. Its step varies, so that no chain stays caught at a steep place."""
        rng = self._rng
        steps = self._steps * (2 if self._steps > 1 and rng.random() < 0.15 else 1)
        angle = np.pi / 2 / steps * rng.uniform(0.9, 1.1)
        steps = round(steps * self._turns ** rng.random())
        # With this kick a constant force, which only moves the centre, is followed exactly.
        cos, sin, kick = math.cos(angle), math.sin(angle), math.tan(angle / 2)
        states, z, _, _, force = self._at
        self._push = rng.standard_normal(z.shape)
        energy = np.vecdot(z, z) + np.vecdot(self._push, self._push)
        momentum = self._push + kick * force
        for left in reversed(range(steps)):
            z, momentum = cos * z + sin * momentum, cos * momentum - sin * z
            if left:
                momentum += 2 * kick * self.target.force(states, z, self._step)
        end = self._position(states, z)
        momentum += kick * end.force
        return self._offer(end, (energy - np.vecdot(z, z) - np.vecdot(momentum, momentum)) / 2)

    def _jump(self) -> None:
        old, rows = self._at.states, self._jumps.cumsum(axis=1)[self._at.states]
        new = (rows[:, :-1] < self._rng.random((self.count, 1))).sum(axis=1)
        log_ratio = np.log(self._jumps[new, old] / self._jumps[old, new])
        self._offer(self._position(new, self._at.z), log_ratio)

    def _sweep(self) -> None:
        states, z, rise = self._at.states, self._at.z.copy(), np.empty(self.count)
        for a, chains in self.target.groups(states):
            own = chains, slice(a.size)
            z[own], rise[chains] = sweep(a, self.target.active(states)[own], z[own], self._rng)
        self._offer(self._position(states, z), -rise)

    def _offer(self, new: Position, log_ratio: Floats) -> Flags:
        """Moves the chains that the Metropolis–Hastings rule lets go, and says which they are."""
        gain = new.excess - self._at.excess + log_ratio
        accepted = (gain > -self._rng.standard_exponential(self.count)) & np.isfinite(new.excess)
        for kept, offered in zip(self._at, new, strict=True):
            kept[accepted] = offered[accepted]
        return np.asarray(accepted)

    def _position(self, states: Ints, z: Floats) -> Position:
        return self.target.at(states, z, self._step)

    @property
    def _step(self) -> float:
        return np.pi / 2 / self._steps


def covering(find: Callable[[float], Target], rng: np.random.Generator) -> Chains:
    """Chains on all the states that matter.

    `find` leaves out those whose approximate log posterior trails the best by over a margin. The
    margin grows for as long as the chains reach the states next to them.
    """
    for margin in (11, 25, 60):
        chains = Chains(find(margin).cheapest(), rng)
        if np.isin(chains.draws.states, chains.target.borders).mean() < 3e-3:
            return chains
    raise LimitError("the hyperparameter's posterior is too far from its approximation to be found")


def _proposals(weights: Floats) -> Floats:
    """From each state, the chance of proposing each: mostly by its weight, or else a neighbour."""
    flattened = weights**0.8
    neighbours = np.eye(weights.size, k=1) + np.eye(weights.size, k=-1)
    chances = 0.8 * flattened / flattened.sum() + 0.1 * neighbours
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))

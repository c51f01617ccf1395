"""The posterior of one cell, as the draws of its chains."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import count as counting

import numpy as np

from invstore.engine.arrays import Floats, Ints, chunks, first
from invstore.engine.functions import Hyperposterior, RandomFunction, View, steps_for
from invstore.engine.laws import constants
from invstore.engine.sampling.chains import Chains

_MOST_ENTRIES = 2**20  # Of the basis at the points. Past this a fast transform is better.


class Pooled(RandomFunction):
    """The chains go on whenever more draws are needed, and always in the same way."""

    def __init__(self, chains: Chains) -> None:
        self.chains, self.stride, target = chains, chains.count, chains.target
        self.most = int(np.clip(2**24 // target.size, chains.least, 2**18))
        self.usual = int(np.clip(2**19 // target.size, chains.least, 4096))
        self.hyperposterior = self._visits(self.first(self.usual)[0])

    @abstractmethod
    def values(self, view: View, states: Ints, f: Floats, rng: np.random.Generator) -> Floats:
        """The functions that these draws of the chains stand for, as (draw, point)."""

    def first(self, count: int, start: int = 0) -> tuple[Ints, Floats]:
        """The states and the coefficients of so many draws, less those before `start`."""
        self.chains.extend(count)
        states, f, _ = self.chains.draws
        return states.ravel()[start:count], f.reshape(states.size, -1)[start:count]

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        return np.concatenate(list(self.picks(view, count, rng)))

    def picks(self, view: View, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Draws taken at random from the chains, in batches that fit in memory."""
        states, f = self.first(min(max(count, self.usual), self.most))
        picks = rng.choice(states.size, count, replace=count > states.size)
        parts = (picks[part] for part in chunks(count, max(len(view.x), self.resolution)))
        return (self.values(view, states[i], f[i], rng) for i in parts)

    def stream(self, view: View, size: int, rng: np.random.Generator) -> Iterator[Floats]:
        for start in counting(0, size):
            yield self.values(view, *self.first(start + size, start), rng)

    def extras(self) -> dict[str, Floats]:
        """From all draws so far."""
        means = self._visits(self.chains.draws.states.ravel()).means()
        return means | {"ess": np.array([self.chains.ess()])}

    def _visits(self, states: Ints) -> Hyperposterior:
        target = self.chains.target
        shares = np.bincount(states, minlength=target.terms.size) / states.size
        return Hyperposterior(target.hyperparameters, shares, np.nan)


class PooledSeries(Pooled):
    """f = Σ f_k e_k, where the terms past those of the chains are left at their prior."""

    def __init__(self, chains: Chains) -> None:
        super().__init__(chains)
        self.priors, self.terms = chains.target.priors, chains.target.size
        self.basis, self.crowds = self.priors[0].basis, self.priors[0].basis.crowds
        self.infinite = any(prior.tail(self.terms) for prior in self.priors)
        self.variance = constants(chains.target.law)[1]  # Of the law of the coefficients.

    @property
    def resolution(self) -> int:
        dimension = self.priors[0].operator.dimension
        return steps_for(self.terms * (8 if self.infinite else 1), dimension, self.infinite)

    @cached_property
    def enough(self) -> int:
        """The number of draws behind the posterior mean."""
        return int(np.clip(self.chains.draws_for_mean(), self.usual, self.most))

    @cached_property
    def coefficients(self) -> Floats:
        """Their posterior mean."""
        self.chains.extend(self.enough)
        return self.chains.mean(self.enough)

    def mean(self, view: View) -> Floats:
        return self._combine(view, self.coefficients)

    def values(self, view: View, states: Ints, f: Floats, rng: np.random.Generator) -> Floats:
        if not self.infinite:
            return self._combine(view, f.T).T
        # Terms that are finer than the points can tell apart act on them as white noise.
        terms, sd = int(np.clip(len(view.x), 2 * self.terms, 16 * self.terms)), self.variance**0.5
        present, row = np.unique(states, return_inverse=True)
        priors, k = [self.priors[state] for state in present], 1.0 * first(terms)[self.terms :]
        scales = sd * np.array([prior.scales(k) for prior in priors])
        later = scales[row] * rng.standard_normal((len(f), k.size))
        values = self._combine(view, np.hstack([f, later]).T).T
        if view.image:
            return values
        tails = self.basis.tails(view.x, terms)
        white = sd * np.sqrt([tails(prior.variances) for prior in priors])
        return np.asarray(values + white[row] * rng.standard_normal(values.shape))

    def stream(self, view: View, size: int, rng: np.random.Generator) -> Iterator[Floats]:
        """The later terms cost the most and vary a norm the least, so a stock of them serves."""
        if view.image or len(view.x) * self.terms > _MOST_ENTRIES or size < 128:
            yield from super().stream(view, size, rng)
        rows = self.basis.values(view.x, first(self.terms)).T.copy()
        stocks = [np.empty((0, len(view.x)), np.float32)] * len(self.priors)
        for start in counting(0, size):
            states, f = self.first(start + size, start)
            values = f @ rows
            for state in np.unique(states) if self.infinite else ():
                own, stock = np.flatnonzero(states == state), stocks[state]
                if len(stock) < size:
                    later = self.values(view, states[own], 0 * f[own], rng)
                    stocks[state] = np.vstack([stock, later], dtype=np.float32)
                else:
                    later = stock[rng.choice(len(stock), own.size, replace=False)]
                values[own] += later
            yield values

    def _combine(self, view: View, coefficients: Floats) -> Floats:
        if not view.image:
            return self.basis.combine(view.x, coefficients)
        images = self.priors[0].operator.image(self.basis, view.x, len(coefficients))
        return np.asarray(images @ coefficients)


class Derived(RandomFunction):
    """A function that a model makes from each draw of a series."""

    def __init__(self, series: PooledSeries) -> None:
        self.series, self.hyperposterior = series, series.hyperposterior
        self.most, self.stride, self.crowds = series.most, series.stride, series.crowds

    def extras(self) -> dict[str, Floats]:
        return self.series.extras()

    def latent(self, view: View) -> View:
        """Where the series is needed."""
        return View(view.x)

    @abstractmethod
    def shown(self, view: View, values: Floats) -> Floats:
        """From the series' values there, which it may overwrite."""

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        latent = self.latent(view)
        return np.concatenate([self.shown(view, v) for v in self.series.picks(latent, count, rng)])

    def stream(self, view: View, size: int, rng: np.random.Generator) -> Iterator[Floats]:
        return (self.shown(view, v) for v in self.series.stream(self.latent(view), size, rng))

    @property
    def resolution(self) -> int:
        return self.series.resolution

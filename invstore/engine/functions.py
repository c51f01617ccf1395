"""The whole posterior of one cell: what `replay` and `fit` show, and what draws are made of."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, Ints

_DRAWS = 20_000


class View(NamedTuple):
    """Where to look at a function, and at which one."""

    x: Floats  # A row for each point if there are several dimensions.
    image: bool = False  # What the data observe, such as Af, in place of f.


class Marginals(NamedTuple):
    """At each point a mixture of normal laws, as (component, point). A draw has variance 0."""

    weights: Floats
    means: Floats
    variances: Floats

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the sd."""
        mean = self.weights @ self.means
        return mean, np.sqrt(self.weights @ ((self.means - mean) ** 2 + self.variances))


class Hyperposterior(NamedTuple):
    """A discrete law, with a column of values for each hyperparameter."""

    values: dict[str, Floats]
    probabilities: Floats
    log_evidence: float  # NaN where only a Markov chain knows the posterior.

    def means(self) -> dict[str, Floats]:
        """As variables of the dataset."""
        weights = self.probabilities[None]
        return {f"posterior_{name}": weights @ values for name, values in self.values.items()}


class Batch(NamedTuple):
    """New draws, in one or more versions. Each version is cheap, as it redraws only a part."""

    versions: Iterable[Floats]
    groups: Ints  # Draws with one label are dependent.


class Stratum(NamedTuple):
    """A part of a law."""

    probability: float
    batches: Iterator[Batch]


class RandomFunction(ABC):
    hyperposterior: Hyperposterior
    crowds: bool = False  # Whether the waves of a draw shorten towards the boundary.
    most: int = 2**20  # How many different draws it can afford.
    stride: int = 0  # Draws of the `stream` that are this far apart come from one Markov chain.

    @abstractmethod
    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        """Values as (draw, point)."""

    def marginals(self, view: View) -> Marginals:
        """The law of each value. Where it is known exactly, a subclass says so."""
        return self.empirical(view, _DRAWS)

    def empirical(self, view: View, count: int) -> Marginals:
        """The law of so many draws."""
        draws = self.draws(view, count, np.random.default_rng(0))
        return Marginals(np.full(count, 1 / count), draws, np.zeros((1, 1)))

    def mean(self, view: View) -> Floats:
        """The posterior mean at each point."""
        law = self.marginals(view)
        return np.asarray(law.weights @ law.means)

    def coarse(self) -> RandomFunction:
        """The same law to within 1% in any norm, with cheaper draws if that is possible."""
        return self

    def stream(self, view: View, size: int, rng: np.random.Generator) -> Iterator[Floats]:
        """One batch of so many new draws after another."""
        while True:
            yield self.draws(view, size, rng)

    def groups(self, start: int, count: int) -> Ints:
        """Labels for a run of the stream's draws. Those that share one are dependent."""
        places = np.arange(start, start + count)
        return places % self.stride if self.stride else places

    def strata(self, x: Floats, rng: np.random.Generator) -> list[Stratum]:
        """Draws of f for a norm to measure. Those of a mixture vary less piece by piece."""
        size = int(np.clip(2**20 // len(x), 4, 1024))
        drawn = enumerate(self.stream(View(x), size, rng))
        return [Stratum(1.0, (Batch([v], self.groups(i * size, size)) for i, v in drawn))]

    def extras(self) -> dict[str, Floats]:
        """The variables of the dataset that describe no distance."""
        return self.hyperposterior.means()

    @property
    def resolution(self) -> int:
        """How many even steps along each axis follow a draw closely enough to find its peaks."""
        return 4096


def steps_for(terms: int, dimension: int, rough: bool) -> int:
    """The resolution of a series. If its later terms are drawn as noise, no finer mesh is right."""
    side = terms ** (1 / dimension) * (1 if rough else 16 / dimension)
    return int(2 ** math.ceil(math.log2(side) - 1e-9))

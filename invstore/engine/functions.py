"""The whole posterior of one cell: what `replay` and `fit` show, and what draws are made of."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats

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


class Hyperposterior(NamedTuple):
    """A discrete law, with a column of values for each hyperparameter."""

    values: dict[str, Floats]
    probabilities: Floats
    log_evidence: float  # NaN where only a Markov chain knows the posterior.


class RandomFunction(ABC):
    hyperposterior: Hyperposterior

    @abstractmethod
    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        """Values as (draw, point)."""

    def marginals(self, view: View) -> Marginals:
        """The law of each value. Where it is known exactly, a subclass says so."""
        draws = self.draws(view, _DRAWS, np.random.default_rng(0))
        return Marginals(np.full(_DRAWS, 1 / _DRAWS), draws, np.zeros((1, 1)))

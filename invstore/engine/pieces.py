"""One cell's posterior as a mixture of laws on the coefficients of a basis."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, chunks, first
from invstore.engine.functions import Hyperposterior, Marginals, RandomFunction, View, steps_for
from invstore.engine.hierarchy import Fixed, Hierarchy


class Piece(ABC):
    """The law of the first coefficients, given the hyperparameter."""

    mean: Floats
    # The total variance of all later terms. They are so rough that they act as white noise.
    roughness: float = 0.0
    is_gaussian: bool = True

    @abstractmethod
    def variance(self, rows: Floats) -> Floats:
        """The variance of each entry of rows·f."""

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Coefficients as (draw, term)."""

    def coarse(self) -> "Piece":
        """The same law to within 1% in any norm, on fewer terms if that is possible."""
        return self


@dataclass
class Expanded(RandomFunction):
    """Piece i has the probability that `hyperposterior` gives to its value i."""

    prior: Hierarchy
    pieces: Sequence[Piece]
    hyperposterior: Hyperposterior

    def coefficients(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws as (draw, term), and the sd of the white noise that completes each."""
        chosen = rng.choice(len(self.pieces), count, p=self.hyperposterior.probabilities)
        draws, rough = np.zeros((count, self._terms)), np.empty(count)
        for i in np.unique(chosen):
            piece, own = self.pieces[i], np.flatnonzero(chosen == i)
            draws[own, : piece.mean.size] = piece.draws(own.size, rng)
            rough[own] = np.sqrt(piece.roughness)
        return draws, rough

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        values = []
        for part in chunks(count, self._terms, 2**24):
            draws, rough = self.coefficients(part.stop - part.start, rng)
            smooth = self._combine(view, draws.T).T
            white = rough[:, None] * rng.standard_normal(smooth.shape)
            values.append(smooth if view.image else smooth + white)
        return np.vstack(values)

    def marginals(self, view: View) -> Marginals:
        if not all(piece.is_gaussian for piece in self.pieces):
            return super().marginals(view)
        means, variances = [], []
        for rows in self._rows(view):
            own = [(piece, rows[:, : piece.mean.size]) for piece in self.pieces]
            means.append([r @ piece.mean for piece, r in own])
            variances.append([p.variance(r) + (not view.image) * p.roughness for p, r in own])
        return Marginals(self.hyperposterior.probabilities, np.hstack(means), np.hstack(variances))

    def coarse(self) -> "Expanded":
        return replace(self, pieces=[piece.coarse() for piece in self.pieces])

    def mean(self, view: View) -> Floats:
        return self._combine(view, self._mean)

    @property
    def resolution(self) -> int:
        rough = any(piece.roughness for piece in self.pieces)
        return steps_for(self._terms, self.prior.operator.dimension, rough)

    @cached_property
    def _mean(self) -> Floats:
        mean = np.zeros(self._terms)
        for piece, probability in zip(self.pieces, self.hyperposterior.probabilities, strict=True):
            mean[: piece.mean.size] += probability * piece.mean
        return mean

    def _combine(self, view: View, coefficients: Floats) -> Floats:
        if view.image:
            return np.concatenate([rows @ coefficients for rows in self._rows(view)])
        return self.prior.basis.combine(view.x, coefficients)

    @property
    def _terms(self) -> int:
        return max(piece.mean.size for piece in self.pieces)

    def _rows(self, view: View) -> Iterator[Floats]:
        basis, terms = self.prior.basis, self._terms
        for part in chunks(len(view.x), terms):
            x = view.x[part]
            if view.image:
                yield self.prior.operator.image(basis, x, terms)
            else:
                yield basis.values(x, first(terms))


def certain(log_evidence: float) -> Hyperposterior:
    """The hyperposterior of a prior without a hyperparameter."""
    return Hyperposterior({}, np.ones(1), log_evidence)


def coarse_terms(prior: Fixed, informed: int, terms: int) -> int:
    """Fewer terms, if those left out hold under a thousandth of the variance past `informed`."""
    least, rest = max(256, 16 * informed), prior.tail(informed)
    while terms // 2 >= least and prior.tail(terms // 2) < 1e-3 * rest:
        terms //= 2
    return terms

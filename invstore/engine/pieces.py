"""One cell's posterior as a mixture of laws on the coefficients of a basis."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ranks, chunks, first
from invstore.engine.bases.basis import Synthesis
from invstore.engine.functions import (
    Batch,
    Hyperposterior,
    Marginals,
    RandomFunction,
    Stratum,
    View,
    steps_for,
)
from invstore.engine.hierarchy import Fixed, Hierarchy

# So many draws of coefficients, as (draw, term).
type Sampler = Callable[[int, np.random.Generator], Floats]

_LEADING = 32


class Piece(ABC):
    """The law of the first coefficients, given the hyperparameter."""

    mean: Floats
    is_gaussian: bool = True

    @abstractmethod
    def variance(self, rows: Floats) -> Floats:
        """The variance of each entry of rows·f."""

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Coefficients as (draw, term)."""

    def later(self, k: Ranks) -> Floats:
        """The variances of all later terms. They are so rough that they act as white noise."""
        return np.zeros(k.shape)

    def split(self) -> tuple[Floats, Sampler]:
        """A draw less the mean, as normal multiples of a few rows and an independent rest."""
        return np.empty((0, self.mean.size)), lambda count, rng: self.draws(count, rng) - self.mean

    def enough(self) -> int:
        """How many terms give the law to within 1% in any norm."""
        return self.mean.size

    def on(self, terms: int) -> Piece:
        """The same law, with the terms past these taken as white noise."""
        return self


class GaussianPiece(Piece):
    """The mean plus a root of the covariance times standard normals, one for each term."""

    prior: Fixed
    informed: int  # The data say next to nothing of the terms past these.

    @abstractmethod
    def rooted(self, z: Floats) -> Floats:
        """The root times each column of z. The first rows of z matter the most."""

    def later(self, k: Ranks) -> Floats:
        return self.prior.variances(k)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.mean + self.rooted(rng.standard_normal((self.mean.size, count))).T

    def split(self) -> tuple[Floats, Sampler]:
        def rest(count: int, rng: np.random.Generator) -> Floats:
            z = rng.standard_normal((self.mean.size, count))
            z[:_LEADING] = 0
            return self.rooted(z).T

        return self.rooted(np.eye(self.mean.size, min(_LEADING, self.mean.size))).T, rest

    def enough(self) -> int:
        """Those left out hold under a thousandth of the variance past the informed ones."""
        terms, rest = self.mean.size, self.prior.tail(self.informed)
        least = max(256, 16 * self.informed)
        while terms // 2 >= least and self.prior.tail(terms // 2) < 1e-3 * rest:
            terms //= 2
        return terms


@dataclass
class Expanded(RandomFunction):
    """Piece i has the probability that `hyperposterior` gives to its value i."""

    prior: Hierarchy
    pieces: Sequence[Piece]
    hyperposterior: Hyperposterior

    def __post_init__(self) -> None:
        self.crowds = self.prior.basis.crowds
        self._terms = max(piece.mean.size for piece in self.pieces)

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.pieces), count, p=self.hyperposterior.probabilities)
        values = self._white(view)[chosen] * rng.standard_normal((count, len(view.x)))
        for part in chunks(count, self._terms, 2**24):
            f = np.zeros((part.stop - part.start, self._terms))
            for i in np.unique(chosen[part]):
                piece, own = self.pieces[i], np.flatnonzero(chosen[part] == i)
                f[own, : piece.mean.size] = piece.draws(own.size, rng)
            values[part] += self._combine(view, f.T).T
        return np.asarray(values)

    def marginals(self, view: View) -> Marginals:
        if not all(piece.is_gaussian for piece in self.pieces):
            return super().marginals(view)
        variances = [
            [piece.variance(rows[:, : piece.mean.size]) for piece in self.pieces]
            for rows in self._rows(view)
        ]
        return Marginals(
            self.hyperposterior.probabilities,
            self._combine(view, self._means.T).T,
            np.hstack(variances) + self._white(view) ** 2,
        )

    def coarse(self) -> Expanded:
        terms = max(piece.enough() for piece in self.pieces)
        return replace(self, pieces=[piece.on(terms) for piece in self.pieces])

    def strata(self, x: Floats, rng: np.random.Generator) -> list[Stratum]:
        basis, size = self.prior.basis, int(np.clip(2**17 // len(x), 4, 256))
        synthesis = basis.synthesis(x, self._terms)
        means, whites = basis.combine(x, self._means.T).T, self._white(View(x))
        return [
            Stratum(probability, _batches(piece, means[i], whites[i], synthesis, size, rng))
            for i, (probability, piece) in enumerate(
                zip(self.hyperposterior.probabilities, self.pieces, strict=True)
            )
        ]

    def mean(self, view: View) -> Floats:
        return self._combine(view, self.hyperposterior.probabilities @ self._means)

    @property
    def resolution(self) -> int:
        return steps_for(self._terms, self.prior.operator.dimension, self._is_infinite)

    @property
    def _is_infinite(self) -> bool:
        return any(piece.later(np.array([self._terms + 1.0]))[0] for piece in self.pieces)

    def _white(self, view: View) -> Floats:
        """The sd of the later terms, as (piece, point). An operator smooths them away."""
        if view.image or not self._is_infinite:
            return np.zeros((len(self.pieces), len(view.x)))
        tails = self.prior.basis.tails(view.x, self._terms)
        return np.asarray(np.sqrt([tails(piece.later) for piece in self.pieces]))

    @cached_property
    def _means(self) -> Floats:
        return np.array([np.pad(p.mean, (0, self._terms - p.mean.size)) for p in self.pieces])

    def _combine(self, view: View, coefficients: Floats) -> Floats:
        if view.image:
            return np.concatenate([rows @ coefficients for rows in self._rows(view)])
        return self.prior.basis.combine(view.x, coefficients)

    def _rows(self, view: View) -> Iterator[Floats]:
        basis, terms = self.prior.basis, self._terms
        for part in chunks(len(view.x), terms):
            x = view.x[part]
            if view.image:
                yield self.prior.operator.image(basis, x, terms)
            else:
                yield basis.values(x, first(terms))


def _batches(
    piece: Piece,
    mean: Floats,
    white: Floats,
    synthesis: Synthesis,
    size: int,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Where a few directions hold most of the variance, a norm varies much and needs many draws.

    The rest of a draw then varies it little and costs the most, so versions share it.
    """
    rows, sampler = piece.split()
    leading = synthesis(rows)

    def versions(centres: Floats) -> Iterator[Floats]:
        while True:
            values = rng.standard_normal((size, len(leading))) @ leading
            yield np.add(values, centres, out=values)

    for start in itertools.count(0, size):
        rest = synthesis(sampler(size, rng))
        if white.any():
            rest += white * rng.standard_normal(rest.shape, np.float32)
        values = mean + rest
        yield Batch(versions(values) if len(leading) else [values], start + np.arange(size))


def certain(log_evidence: float) -> Hyperposterior:
    """The hyperposterior of a prior without a hyperparameter."""
    return Hyperposterior({}, np.ones(1), log_evidence)

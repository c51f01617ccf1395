"""The independent posteriors of the terms of a series, as (term, seed).

Term k is its scale times a ξ from the law, and the data say z = cξ + a standard normal.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints
from invstore.engine.balls.forms import log_transform


class Sums(NamedTuple):
    """Sum i runs over the first terms[i] terms of seeds[column[i]]."""

    seeds: Ints
    column: Ints
    terms: Ints
    squares: Floats  # (mean − centre)², for all terms and seeds.


def gaussian_terms(scales: Floats, c: Floats, z: Floats) -> Terms:
    """`scales` and `c` are columns."""
    shrunk = 1 / (1 + c * c)
    gain = (z * z * (c * c * shrunk) + np.log(shrunk)) / 2
    return Terms(gain, scales * c * shrunk * z, scales**2 * shrunk)


@dataclass
class Terms:
    """Gaussian posteriors."""

    gain: Floats  # The log Bayes factor of the term against its absence.
    mean: Floats
    variance: Floats  # One column, if all seeds share it.

    def lower_tail(self, centre: Floats) -> tuple[Floats, Floats]:
        """For q = (f − centre)²: a floor, and what to add to its Gaussian variance to get a v such
        that a sum of q falls t below its mean with a probability under exp(−t²/2Σv)."""
        return np.zeros((len(centre), 1)), np.zeros((len(centre), 1))

    def logs(self, s: Complexes, centre: Floats, sums: Sums) -> Complexes:
        """log E exp(−s Σ (f_k − centre_k)²), as (sum, s)."""
        seeds, column, terms, squares = sums
        least, most = terms.min(), terms.max()
        per_variance, per_square = log_transform(s, self.variance[:most])
        squares = squares[:most].take(seeds, axis=1).T
        optional = squares[column, least:] * (np.arange(least, most) < terms[:, None])
        logs = (optional @ per_square[least:].view(float)).view(complex)
        logs += (squares[:, :least] @ per_square[:least].view(float)).view(complex)[column]
        logs += np.cumsum(per_variance * self.variance[:most], axis=0)[terms - 1]
        return np.asarray(logs)

    def draws(self, count: int, terms: int, rng: np.random.Generator) -> Floats:
        """The first terms of the first seed, as (draw, term)."""
        return rng.normal(self.mean[:terms, 0], np.sqrt(self.variance[:terms, 0]), (count, terms))

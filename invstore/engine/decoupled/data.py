"""Data that reduce to one independent number for each class of modes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, Ints, RankFunction
from invstore.engine.hierarchy import Fixed
from invstore.engine.sequences.aliasing import Aliasing
from invstore.engine.sequences.coefficients import Coefficients
from invstore.engine.sequences.sums import progression_sum, rule

# Aliases are summed until they change a datum or its variance by this share of the noise's.
ALIAS_TOLERANCE = 1e-6


class Classes(NamedTuple):
    """Classes that stand for all: the first `head` for themselves, the rest by quadrature."""

    j: Ints
    head: int
    counts: Floats  # For sums that do not involve the truth.
    truth_counts: Floats  # For sums that are quadratic in it.


@dataclass(frozen=True, kw_only=True)
class Decoupled:
    """U_j = Σ w_k κ_k f0_k + noise_sd·Z_j, summed over the members k of class j."""

    singular_values: RankFunction
    truth: Coefficients
    aliasing: Aliasing
    noise_sd: float
    least_head: int = 0  # The singular values are smooth enough for a rule only past this rank.
    weights: RankFunction = np.ones_like  # Here f_k stands for weights(k) times the coefficient.

    def weighted(self, weights: RankFunction) -> Decoupled:
        """The same data, in coordinates in which the norm Σ (w_k f_k)² is a sum of squares."""
        return replace(
            self,
            singular_values=lambda k: self.singular_values(k) / weights(k),
            truth=self.truth.times(weights),
            weights=weights,
        )

    def variances(self, prior: Fixed) -> RankFunction:
        return lambda k: (self.weights(k) * prior.scales(k)) ** 2

    def loadings(self, j: Ints) -> Floats:
        """w_j κ_j, the factor of each class's first member."""
        return self.aliasing.members(j, 1)[1][:, 0] * self.singular_values(j.astype(float))

    def signal(self, j: Ints, slack: float = 1) -> Floats:
        """U_j without its noise. The aliases are summed to `slack` times the usual tolerance."""
        return self.loadings(j) * self.truth(j) + self.aliased_signal(j, 1, np.ones_like, slack)

    def power(self, j: Ints, variances: RankFunction) -> Floats:
        """The variance of the signal if the f_k are independent with these variances."""
        first = self.loadings(j) ** 2 * variances(j.astype(float))
        return first + self.aliased_power(j, 1, variances, 1)

    def missed(self, classes: int) -> float:
        """The sum of the squared signals past so many classes."""
        head = max(classes, min(max(256, self.least_head), self.aliasing.classes))
        later = self.truth.rule(head + 1, self.aliasing)
        j = np.concatenate([np.arange(classes + 1, head + 1), later.ranks])
        counts = np.concatenate([np.ones(head - classes), later.counts])
        return float(counts @ self.signal(j, 1e-2) ** 2 + self.unobserved())

    def unobserved(self) -> float:
        """The sum of (κ_k f0_k)² over the modes that lie outside all classes."""
        if not self.aliasing.open_ended:
            return 0.0
        return self.truth.remainder(lambda k: self.singular_values(k) ** 2)

    def classes(self, head: int, start: int = 1) -> Classes:
        """The classes from `start` on, of which the first `head` are taken one by one."""
        plain = rule(start + head, self.aliasing.classes + 1)
        weighted = self.truth.rule(start + head, self.aliasing)
        tail = np.union1d(plain.ranks, weighted.ranks)
        counts = np.zeros((2, head + tail.size))
        counts[:, :head] = 1
        for row, (ranks, values) in zip(counts, (plain, weighted), strict=True):
            row[head + tail.searchsorted(ranks)] = values
        return Classes(np.concatenate([np.arange(start, start + head), tail]), head, *counts)

    def aliased_signal(self, j: Ints, bands: int, h: RankFunction, size: float) -> Floats:
        """Σ w_k κ_k f0_k h(k) over the members past the first bands, where h ≤ size."""
        tolerance = ALIAS_TOLERANCE * self.noise_sd * size
        return self.truth.alias_sum(
            lambda k: self.singular_values(k) * h(k), self.aliasing, j, bands, tolerance
        )

    def aliased_power(self, j: Ints, bands: int, h: RankFunction, size: float) -> Floats:
        """Σ w_k² κ_k² h(k) over the same members, where h is at most size times a variance."""
        tolerance = ALIAS_TOLERANCE * self.noise_sd**2 * size
        first, weight, step, _ = self.aliasing.beyond(j, bands)
        sums = progression_sum(
            lambda k: self.singular_values(k) ** 2 * h(k), first, step, 0.0, tolerance
        )
        return np.asarray((weight**2 * sums.real).sum(axis=1))

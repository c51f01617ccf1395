"""Infinite sequences of coefficients, with the sums over them that inference needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from invstore.engine.arrays import (
    Complexes,
    Floats,
    Ints,
    RankFunction,
    Ranks,
    chunks,
    totals,
    turned,
)
from invstore.engine.sequences.aliasing import Aliasing, Unaliased
from invstore.engine.sequences.fourier import fourier_sum
from invstore.engine.sequences.sums import END, Rule, geometric_remainder, progression_sum, rule


class Coefficients(ABC):
    """A sequence f_1, f_2, …"""

    @abstractmethod
    def __call__(self, k: Ranks) -> Floats:
        """The terms at these ranks."""

    @abstractmethod
    def rule(self, start: int, aliasing: Aliasing) -> Rule:
        """The rule, over the classes from `start` on, for summands that are quadratic in f."""

    @abstractmethod
    def alias_sum(
        self, h: RankFunction, aliasing: Aliasing, j: Ints, bands: int, tolerance: float
    ) -> Floats:
        """Σ w_k h(k) f_k over the members of each class j past its first bands, for smooth h."""

    @abstractmethod
    def remainder(self, h: RankFunction) -> float:
        """Σ h(k) f_k² over k ≥ END, where the rules stop."""

    @abstractmethod
    def transform(self, h: RankFunction, parity: int, x: Floats) -> Complexes:
        """Σ h(k) f_k exp(iπkx) over the k > 1 of this parity, for smooth h."""

    def energy(self, h: RankFunction, after: int = 0) -> float:
        """Σ (h(k) f_k)² over k > after."""
        total = self.rule(after + 1, Unaliased()).total(lambda k: (h(k) * self(k)) ** 2)
        return total + self.remainder(lambda k: h(k) ** 2)

    @abstractmethod
    def times(self, h: RankFunction) -> Coefficients:
        """The sequence h(k) f_k, for smooth h."""


@dataclass(frozen=True)
class Wave(Coefficients):
    """f_k = envelope(k)·cos(frequency·k + phase), with a smooth envelope."""

    envelope: RankFunction
    frequency: float = 0.0
    phase: complex = 1  # As a point on the unit circle: added to a large k it would be rounded.

    def __call__(self, k: Ranks) -> Floats:
        return np.asarray(self.envelope(k.astype(float)) * self._carrier(k).real)

    def rule(self, start: int, aliasing: Aliasing) -> Rule:
        return rule(start, aliasing.classes + 1, self.frequency)

    def alias_sum(
        self, h: RankFunction, aliasing: Aliasing, j: Ints, bands: int, tolerance: float
    ) -> Floats:
        first, weight, step, sign = aliasing.beyond(j, bands)
        angle = float(np.angle(sign * np.exp(1j * self.frequency * step)))
        sums = progression_sum(lambda k: h(k) * self.envelope(k), first, step, angle, tolerance)
        return np.asarray((weight * (sums * self._carrier(first)).real).sum(axis=1))

    def remainder(self, h: RankFunction) -> float:
        octaves = (rule(start, 2 * start, self.frequency) for start in (END // 4, END // 2))
        sums = [octave.total(lambda k: h(k) * self(k) ** 2) for octave in octaves]
        return float(geometric_remainder(*sums))

    def transform(self, h: RankFunction, parity: int, x: Floats) -> Complexes:
        def g(m: Ranks) -> Floats:
            return h(2 * m + parity) * self.envelope(2 * m + parity)

        def shifted(turns: Floats) -> Complexes:
            return np.asarray(turned(parity * turns / 2) * fourier_sum(g, turns))

        if not self.frequency:
            return np.asarray(self.phase.real * shifted(x), complex)
        shift = self.frequency / np.pi
        up, down = self.phase * shifted(x + shift), self.phase.conjugate() * shifted(x - shift)
        return np.asarray((up + down) / 2, complex)

    def times(self, h: RankFunction) -> Wave:
        return replace(self, envelope=lambda k: h(k) * self.envelope(k))

    def _carrier(self, k: Ranks) -> Ranks:
        return np.asarray(self.phase * (np.exp(1j * self.frequency * k) if self.frequency else 1))


@dataclass(frozen=True, eq=False)
class Spikes(Coefficients):
    """Zero except at finitely many increasing ranks, which may be Python integers of any size."""

    ranks: Ranks
    values: Floats

    def __call__(self, k: Ranks) -> Floats:
        return _look_up(self.ranks.astype(float), self.values, k)

    def rule(self, start: int, aliasing: Aliasing) -> Rule:
        classes, _ = aliasing.locate(self.ranks)
        return Rule.of(np.unique(classes[classes >= start]))

    def alias_sum(
        self, h: RankFunction, aliasing: Aliasing, j: Ints, bands: int, tolerance: float
    ) -> Floats:
        classes, weights = aliasing.locate(self.ranks)
        terms = weights * h(self.ranks.astype(float)) * self.values
        distinct, place = np.unique(classes, return_inverse=True)
        sums = totals(place, terms * (self.ranks > bands * aliasing.classes))
        return _look_up(distinct, sums, j)

    def remainder(self, h: RankFunction) -> float:
        k = self.ranks.astype(float)
        return float(np.sum(h(k) * self.values**2, where=k >= END))

    def transform(self, h: RankFunction, parity: int, x: Floats) -> Complexes:
        chosen = (self.ranks % 2 == parity) & (self.ranks > 1)
        even = (self.ranks[chosen] - parity).astype(float)
        terms = h(even + parity) * self.values[chosen]
        felt = np.abs(terms) > 1e-17 * np.abs(terms).max(initial=0)
        parts = chunks(x.size, even.size, 2**15)
        sums = [turned(np.outer(x[part], even[felt] / 2)) @ terms[felt] for part in parts]
        return np.asarray(turned(parity * x / 2) * np.concatenate(sums))

    def times(self, h: RankFunction) -> Spikes:
        return replace(self, values=h(self.ranks.astype(float)) * self.values)


ZERO = Spikes(np.array([1]), np.array([0.0]))


def _look_up(keys: Ranks, values: Floats, wanted: Ranks) -> Floats:
    place = np.searchsorted(keys, wanted).clip(max=keys.size - 1)
    return np.where(keys[place] == wanted, values[place], 0.0)

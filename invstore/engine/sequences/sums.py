"""Sums of smooth sequences, at a cost that follows the logarithm of their length.

A range is cut into panels no longer than their distance from zero. On each, the summand is
replaced by the polynomial through a few of its terms, and that polynomial is summed exactly.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints, RankFunction, Ranks, totals

# Ranks below this are exact as floats. From here on, a sequence is taken to be a power of k.
END = 2**52

_NODES = (1 + np.polynomial.legendre.leggauss(6)[0]) / 2
_DEGREES = np.arange(_NODES.size)
_PASCAL = np.array([[math.comb(p, q) for q in _DEGREES] for p in _DEGREES])
_DOUBLINGS = 30


class Rule(NamedTuple):
    """Σ g(k) over a range is Σ counts · g(ranks)."""

    ranks: Ints
    counts: Floats

    @classmethod
    def of(cls, ranks: Ints) -> Rule:
        """The rule that takes each of these terms once."""
        return cls(ranks, np.ones(ranks.size))

    def total(self, g: RankFunction) -> float:
        return float(self.counts @ g(self.ranks.astype(float)))


@lru_cache(maxsize=256)
def rule(start: int, stop: int, frequency: float = 0.0) -> Rule:
    """The rule for start ≤ k < stop.

    The summand may differ between even and odd k, may hold products of two waves of the given
    frequency, and may have an exceptional last term. A moving average removes the oscillation,
    and the terms that it weighs too little at the two ends are added back.
    """
    if stop - start <= 32:
        return Rule.of(np.arange(start, stop))
    average = np.array([0.5, 0.5])
    for wave in (2 * frequency, math.pi - 2 * frequency) if frequency else ():
        notch = np.array([1, -2 * math.cos(wave), 1])
        average = np.convolve(average, notch / notch.sum())
    if frequency:
        # Once leaves a wave in proportion to the slope of the envelope.
        average = np.convolve(average, average)
    shifts = np.arange(average.size)
    smooth = _smooth_rule(start, stop - average.size)
    short = 1 - average.cumsum()[:-1]
    ends = start + shifts[:-1], stop - 2 - shifts[:-1], [stop - 1]
    ranks: Ints = np.concatenate([np.add.outer(smooth.ranks, shifts), *ends], None)
    counts = [np.outer(smooth.counts, average), short, short]
    distinct, place = np.unique(ranks, return_inverse=True)
    return Rule(distinct, totals(place, np.concatenate([*counts, [1.0]], None)))


def tail_sum(g: RankFunction, start: int) -> float:
    """Σ g(k) over k ≥ start, for smooth g."""
    octaves = (rule(first, 2 * first).total(g) for first in (END // 4, END // 2))
    return rule(start, END).total(g) + float(geometric_remainder(*octaves))


def progression_sum(
    g: RankFunction, first: Ranks, step: int, angle: float, tolerance: float
) -> Complexes:
    """Σ g(first + m·step)·exp(i·angle·m) over m ≥ 0, for each entry of `first`.

    It stops after the first panel in which every sum changes by less than `tolerance`.
    """
    total = g(first.astype(float)).astype(complex)
    previous = total.copy()
    for power in range(_DOUBLINGS):
        if np.abs(previous).max(initial=0) <= tolerance:
            break
        offsets, weights = _panel(power, angle)
        values = g(first[..., None] + float(step) * (2**power + offsets))
        panel = (values @ weights.real + 1j * (values @ weights.imag)) * _turn(angle, power)
        total += panel
        if angle == 0 and power == _DOUBLINGS - 1:
            total += geometric_remainder(previous.real, panel.real)
        previous = panel
    return total


def geometric_remainder(earlier: Floats | float, later: Floats | float) -> Floats:
    """What follows two sums over successive octaves, if the summand is a power of k."""
    drop = np.subtract(earlier, later)
    return np.asarray(np.square(later) / np.where(drop == 0, np.inf, drop))


def _smooth_rule(start: int, stop: int) -> Rule:
    ranks, counts, near = [], [], 4 * start
    while start < stop:
        # A steep sequence has nearly all its sum in the first octaves, so they get short panels.
        longest = max(8, start // 4) if start < near else start
        power = min(longest, stop - start).bit_length() - 1
        offsets, weights = _panel(power, 0.0)
        ranks.append(start + offsets)
        counts.append(weights.real)
        start += 2**power
    return Rule(np.concatenate(ranks), np.concatenate(counts))


@lru_cache(maxsize=1024)
def _panel(power: int, angle: float) -> tuple[Ints, Complexes]:
    """Nodes m and weights for Σ g(m)·exp(i·angle·m) over 0 ≤ m < 2^power."""
    length = 2**power
    if length <= 8:
        return np.arange(length), np.exp(1j * angle * np.arange(length))
    offsets = np.floor(length * _NODES).astype(np.int64)
    powers = (offsets / length) ** _DEGREES[:, None]
    return offsets, np.linalg.solve(powers, _moments(power, angle)).astype(complex)


@lru_cache(maxsize=1024)
def _moments(power: int, angle: float) -> Complexes:
    """Σ (m/L)^p·exp(i·angle·m) over 0 ≤ m < L = 2^power, from the same sums over half of it."""
    if power == 0:
        return np.asarray(_DEGREES == 0, dtype=complex)
    half = _moments(power - 1, angle)
    return np.asarray((half + _turn(angle, power - 1) * (_PASCAL @ half)) / 2.0**_DEGREES)


def _turn(angle: float, power: int) -> complex:
    return complex(np.exp(1j * angle * 2.0**power))

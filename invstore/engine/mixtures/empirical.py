"""Empirical Bayes: the Gaussian posterior at the hyperparameter that maximises the evidence.

Each seed has its own maximiser. The evidence and the metrics are smooth in θ, so both are
interpolated from the lattice, and seeds still share all work.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.balls.inversion import survival
from invstore.engine.exact import Normal
from invstore.engine.hierarchy import hyperparameter
from invstore.engine.mixtures.family import Family
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded
from invstore.engine.posterior import Inference, Posterior

_EVIDENCE_POINTS, _METRIC_POINTS = 7, 6


class Empirical(Inference):
    def __init__(self, family: Family) -> None:
        self.family, self.width = family, family.width

    def posterior(self, noise: Noise) -> _PluggedIn:
        return _PluggedIn(self.family, _maximiser(self.family.log_evidence(noise)), noise)


def _maximiser(evidence: Floats) -> Floats:
    """The place of each column's maximum, in steps of the lattice."""
    size, seeds = evidence.shape
    # Where the evidence is flat to rounding, as when the scale tends to zero, take the first.
    best = (evidence >= evidence.max(axis=0) - 1e-9).argmax(axis=0)
    start, offsets = _stencil(best + 0.5, _EVIDENCE_POINTS, size)
    near = evidence[start + offsets[:, None], np.arange(seeds)] - evidence[best, np.arange(seeds)]
    slope = np.polynomial.polynomial.polyder(np.linalg.solve(np.vander(offsets)[:, ::-1], near))
    low, high = np.maximum(best - 1.0, 0), np.minimum(best + 1.0, size - 1)
    for _ in range(24):
        middle = (low + high) / 2
        rising = np.polynomial.polynomial.polyval(middle - start, slope, tensor=False) > 1e-9
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    return np.asarray(low)


def _stencil(place: Floats, points: int, size: int) -> tuple[Ints, Ints]:
    points = min(points, size)
    start = np.floor(place).astype(int) - (points - 1) // 2
    return start.clip(0, size - points), np.arange(points)


def _moments(member: Normal) -> tuple[Floats, Floats]:
    """The mean of ‖f − f0‖², and its sd as a share of that."""
    _, mean, variance, _ = member.to_truth().outline()
    return mean, np.sqrt(variance) / mean


@dataclass
class _PluggedIn(Posterior):
    family: Family
    place: Floats
    noise: Noise

    def __post_init__(self) -> None:
        thetas = self.family.thetas
        self._theta = np.interp(self.place, np.arange(thetas.size), thetas)
        start, offsets = _stencil(self.place, _METRIC_POINTS, thetas.size)
        powers = (self.place - start)[:, None] ** offsets
        lagrange = powers @ np.linalg.inv(np.vander(offsets, increasing=True))
        self._members = []
        for i in np.unique(start[:, None] + offsets):
            seeds = np.flatnonzero((start <= i) & (i < start + offsets.size))
            member = self.family.member(thetas[i]).posterior(
                self.noise.of(seeds, self.family.member_width)
            )
            self._members.append((seeds, lagrange[seeds, i - start[seeds]], member))
        self.error = self._interpolate(lambda member: member.error, log=False)
        self.prediction_error = self._interpolate(lambda m: m.prediction_error, log=False)
        self.spread = self._interpolate(lambda member: member.spread)

    def ball_at_truth(self, level: float) -> Floats:
        return self._interpolate(lambda member: member.ball_at_truth(level))

    def ball_at_mean(self, level: float) -> Floats:
        return self._interpolate(lambda member: member.ball_at_mean(level))

    def extras(self) -> dict[str, Floats]:
        return {self.family.prior.variable: self.family.prior.value(self._theta)}

    def mass_outside(self, radius: float) -> Floats:
        """At a fixed radius the mass may fall from 1 to 0 within a step of the lattice.

        So each member is asked at the radius that lies as many of its own sds from its mean,
        on the scale of logarithms.
        """
        mean = self._interpolate(lambda member: _moments(member)[0])
        variation = self._interpolate(lambda member: _moments(member)[1])

        def mass(member: Normal, seeds: Ints) -> Floats:
            own_mean, own_variation = _moments(member)
            with np.errstate(over="ignore"):
                ratio = (radius * radius / mean[seeds]) ** (own_variation / variation[seeds])
                return survival(member.to_truth(), own_mean * ratio)

        total = np.zeros(self.place.size)
        for seeds, shares, member in self._members:
            total[seeds] += shares * mass(member, seeds)
        return total.clip(0, 1).round(5)

    def function(self) -> Expanded:
        function, prior = self._first.function(), self.family.prior
        values = {hyperparameter(prior): prior.value(self._theta[:1])}
        return replace(function, hyperposterior=function.hyperposterior._replace(values=values))

    @cached_property
    def _first(self) -> Normal:
        return self.family.member(self._theta[0]).posterior(self.noise.of(np.arange(1)))

    def _interpolate(self, metric: Callable[[Normal], Floats], log: bool = True) -> Floats:
        """Through its logarithm, unless it may come near zero as an error at one point does."""
        total = np.zeros(self.place.size)
        for seeds, shares, member in self._members:
            total[seeds] += shares * (np.log(metric(member)) if log else metric(member))
        return np.exp(total) if log else total

"""The posteriors of the terms of a series under a law that is not Gaussian, by quadrature."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Complexes, Floats, Ints, chunks
from invstore.engine.balls.distance import exponential, logarithm, powers
from invstore.engine.balls.forms import log_transform
from invstore.engine.laws import Law, constants
from invstore.engine.series.panels import Panels, Tilted, integrate
from invstore.engine.series.terms import Sums, Terms

_PAIRS = 1024  # Integrated at a time, so that they stay in the cache.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_RADIANS = 28  # Of oscillation, in a panel of those nodes.


def curved_terms(law: Law, scales: Floats, c: Floats, z: Floats) -> Terms:
    """`scales` and `c` are columns."""
    # Below 10⁻⁸, c no longer changes the posterior.
    tilted = Tilted(law, np.broadcast_to(np.maximum(c, 1e-8), z.shape).ravel(), z.ravel())
    groups = (np.arange(part.start, part.stop) for part in chunks(z.size, 1, _PAIRS))
    moments, panels = zip(*(integrate(tilted, owners) for owners in groups), strict=True)
    log_mass, mean, variance, third, fourth = np.hstack(moments).reshape(5, *z.shape)
    shape = np.maximum(np.abs(third) / variance**1.5, np.abs(fourth / variance**2 - 3))
    held = Panels(*map(np.concatenate, zip(*panels, strict=True)))
    return _Curved(
        gain=log_mass + z * z / 2 - constants(law)[0],
        mean=scales * mean,
        variance=scales**2 * variance,
        third=scales**3 * third,
        fourth=scales**4 * fourth,
        scales=np.broadcast_to(scales, z.shape).ravel(),
        tilted=tilted,
        log_mass=log_mass.ravel(),
        panels=held.take(shape.ravel()[held.owner] > 1e-3),
    )


@dataclass
class _Curved(Terms):
    """Posteriors of which most are Gaussian to 0.1%. The others own panels, by their flat index."""

    third: Floats
    fourth: Floats
    scales: Floats
    tilted: Tilted
    log_mass: Floats
    panels: Panels

    def lower_tail(self, centre: Floats) -> tuple[Floats, Floats]:
        floor, bound = np.zeros((2, *centre.shape))
        mean = (self.mean - centre) ** 2 + self.variance
        pairs, nearest = self._nearest(self.panels, centre)
        floor.flat[pairs] = nearest * self.scales[pairs] ** 2
        # Maurer's inequality: the second moment about the floor bounds the lower tail.
        excess = self.fourth - 3 * self.variance**2 + 4 * (self.mean - centre) * self.third
        bound.flat[pairs] += (excess + (mean - floor) ** 2).flat[pairs]
        return floor, bound

    def logs(self, s: Complexes, centre: Floats, sums: Sums) -> Complexes:
        seeds, column, terms, squares = sums
        needed = np.zeros(seeds.size, int)
        np.maximum.at(needed, column, terms)
        logs = np.zeros((terms.max(), seeds.size, s.size), complex)
        row, place = np.nonzero(np.arange(len(logs))[:, None] < needed)
        pairs = row * centre.shape[1] + seeds[place]
        first, last = (self.panels.owner.searchsorted(pairs, side) for side in ("left", "right"))
        counts, plain = last - first, pairs[last == first]
        variance, square = self.variance.flat[plain], squares.flat[plain]
        per_variance, per_square = log_transform(s, variance[:, None])
        gaussian = per_variance * variance[:, None] + per_square * square[:, None]
        logs[row[counts == 0], place[counts == 0]] = gaussian
        if counts.any():
            own = self.panels.take(
                np.repeat(last - counts.cumsum(), counts) + np.arange(counts.sum())
            )
            logs[row[counts > 0], place[counts > 0]] = self._integrated(s, centre, own)
        return np.asarray(logs.cumsum(axis=0)[terms - 1, column])

    def draws(self, count: int, terms: int, rng: np.random.Generator) -> Floats:
        draws = super().draws(count, terms, rng)
        for term, (levels, values) in self._quantiles.items():
            if term < terms:
                draws[:, term] = np.interp(rng.random(count), levels, values)
        return draws

    @cached_property
    def _quantiles(self) -> dict[int, tuple[Floats, Floats]]:
        """The distribution functions of the first seed's terms that own panels."""
        tables: dict[int, tuple[Floats, Floats]] = {}
        seeds = self.mean.shape[1]
        for pair in np.unique(self.panels.owner[self.panels.owner % seeds == 0]):
            own = self.panels.take(self.panels.owner == pair)
            cells = own.split(np.full(own.owner.size, 128))
            mass = self._masses(cells, cells.at(np.array([0.5])))[:, 0]
            levels = np.pad(mass.cumsum() / mass.sum(), (1, 0)).repeat(2)[1:-1]
            tables[pair // seeds] = levels, self.scales[pair] * cells.at(np.arange(2.0)).ravel()
        return tables

    def _nearest(self, panels: Panels, centre: Floats) -> tuple[Ints, Floats]:
        """The owners, and each one's least (ξ − centre)²."""
        middle, starts = centre.flat[panels.owner] / self.scales[panels.owner], panels.starts()
        gaps = np.maximum(np.maximum(panels.low - middle, middle - panels.high), 0)
        return panels.owner[starts], np.minimum.reduceat(gaps, starts) ** 2

    def _masses(self, panels: Panels, x: Floats) -> Floats:
        log_density = self.tilted.log_density(panels.owner, x) - self.log_mass[panels.owner, None]
        return np.asarray(np.exp(log_density.clip(min=-600)) * (panels.high - panels.low)[:, None])

    def _integrated(self, s: Complexes, centre: Floats, panels: Panels) -> Complexes:
        """The log transforms of these panels' owners, on cells that resolve the oscillation."""
        pairs, nearest = self._nearest(panels, centre)
        squared = self.scales[pairs] ** 2
        middle, group = centre.flat[pairs] / self.scales[pairs], pairs.searchsorted(panels.owner)
        # A square that exceeds its least by a period puts the sum past any quantile sought.
        period = 2 * np.pi / (s[1].imag - s[0].imag)
        reach = (nearest + period / squared)[group]
        # The phase is linear in the signed square, so that is what is cut evenly.
        low, high = (np.clip(_square(end - middle[group]), -reach, reach) for end in panels[1:])
        pieces = np.ceil(s[-1].imag * squared[group] * (high - low) / _RADIANS).astype(int)
        owner, low, high = Panels(panels.owner, low, high).split(pieces)
        shift = middle[pairs.searchsorted(owner)]
        cells = Panels(owner, _root(low) + shift, _root(high) + shift)
        x, group = cells.at((1 + _NODES) / 2), pairs.searchsorted(cells.owner)
        q = (((x - middle[group, None]) ** 2 - nearest[group, None]) * squared[group, None]).ravel()
        waves = exponential(-s[0].real * q, -s[0].imag * q)
        waves *= (self._masses(cells, x) * (_WEIGHTS / 2)).ravel()
        turn = exponential(np.zeros(1), (s[0].imag - s[1].imag) * q)
        # With m = a·side + b, the sums over waves·turn^m are a matrix product.
        side = math.isqrt(s.size - 1) + 1
        fine = powers(np.ones_like(turn), turn, side)
        coarse = powers(waves, fine[-1] * turn, side)
        runs = itertools.pairwise([*(cells.starts() * _NODES.size).tolist(), None])
        sums = np.array([coarse[:, a:b] @ fine[:, a:b].T for a, b in runs])
        sums = sums.reshape(pairs.size, -1)[:, : s.size]
        return np.asarray(logarithm(sums) - np.outer(nearest * squared, s))


def _square(x: Floats) -> Floats:
    return x * np.abs(x)


def _root(x: Floats) -> Floats:
    return np.asarray(np.copysign(np.sqrt(np.abs(x)), x))

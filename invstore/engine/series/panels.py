"""Many one-dimensional posteriors p(ξ)·exp(−(cξ − z)²/2) at once, by adaptive quadrature.

Each starts with panels that end at the prior's peak and at the likelihood's. The ends are among
the nodes, so no peak is missed, however narrow. Panels are then halved until they are resolved.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Flags, Floats, Ints
from invstore.engine.laws import Law
from invstore.errors import LimitError

_TOLERANCE = 3e-4  # On the last Chebyshev coefficients. The integrals are far more accurate.
_REACH = 7.5  # In sds of the likelihood.
_ANGLES = np.linspace(np.pi, 0, 17)
_NODES = (1 + np.cos(_ANGLES)) / 2
_TO_CHEBYSHEV = np.linalg.inv(np.cos(np.outer(_ANGLES, np.arange(17))))
_WEIGHTS = (1 / (1 - np.arange(0, 17, 2) ** 2)) @ _TO_CHEBYSHEV[::2]
_ROUNDS = 60


class Panels(NamedTuple):
    """Intervals, sorted by the posterior that owns them."""

    owner: Ints
    low: Floats
    high: Floats

    def take(self, which: Ints | Flags) -> Panels:
        return Panels(self.owner[which], self.low[which], self.high[which])

    def split(self, pieces: Ints) -> Panels:
        """Each panel cut into this many equal ones."""
        parent = np.repeat(np.arange(pieces.size), pieces)
        place = np.arange(parent.size) - (pieces.cumsum() - pieces)[parent]
        width = ((self.high - self.low) / np.maximum(pieces, 1))[parent]
        low = self.low[parent] + place * width
        return Panels(self.owner[parent], low, low + width)

    def at(self, nodes: Floats) -> Floats:
        return np.asarray(self.low[:, None] + np.outer(self.high - self.low, nodes))

    def starts(self) -> Ints:
        """Where each owner's panels begin."""
        return np.flatnonzero(np.diff(self.owner, prepend=-1))


@dataclass(frozen=True)
class Tilted:
    """The unnormalised densities."""

    law: Law
    c: Floats
    z: Floats

    def log_density(self, owner: Ints, x: Floats) -> Floats:
        return self.law.log_density(x) - (self.c[owner, None] * x - self.z[owner, None]) ** 2 / 2


def integrate(tilted: Tilted, owners: Ints) -> tuple[Floats, Panels]:
    """The log mass, the mean and the central moments 2 to 4, and the panels that hold mass."""
    peak, reach = tilted.z[owners] / tilted.c[owners], _REACH / tilted.c[owners]
    ends = [peak - reach, peak, peak + reach, np.zeros(peak.size), -np.copysign(reach, peak)]
    breaks = np.sort(np.column_stack(ends))
    panels = Panels(np.repeat(owners, 4), breaks[:, :-1].ravel(), breaks[:, 1:].ravel())
    moments, kept = np.empty((5, owners.size)), []
    for _ in range(_ROUNDS):
        starts = panels.starts()
        group = np.repeat(np.arange(starts.size), np.diff(starts, append=panels.owner.size))
        found, share, error = _measure(tilted, panels, starts, group)
        moments[:, owners.searchsorted(panels.owner[starts])] = found
        rough = ~(error <= _TOLERANCE)
        unfinished = np.logical_or.reduceat(rough, starts)[group]
        kept.append(panels.take(~unfinished & (share > 1e-9)))
        if not unfinished.any():
            panels = Panels(*map(np.concatenate, zip(*kept, strict=True)))
            return moments, panels.take(np.argsort(panels.owner, kind="stable"))
        panels = _halve(panels.take(unfinished), np.flatnonzero(rough[unfinished]))
    raise LimitError(f"the posterior under {tilted.law.kind} coefficients cannot be integrated")


def _measure(
    tilted: Tilted, panels: Panels, starts: Ints, group: Ints
) -> tuple[Floats, Floats, Floats]:
    """Each owner's moments, and each panel's share of the mass and its error."""
    x = panels.at(_NODES)
    log_density = tilted.log_density(panels.owner, x)
    top = np.maximum.reduceat(log_density.ravel(), starts * _NODES.size)
    density = np.exp((log_density - top[group, None]).clip(min=-600))
    density *= (panels.high - panels.low)[:, None]
    masses = density @ _WEIGHTS
    mass = np.add.reduceat(masses, starts)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values @ _WEIGHTS, starts) / mass)

    centre = mean(density * x)
    x -= centre[group, None]
    second = density * x * x
    variance, third = mean(second), second * x
    # The variance must be right too, and under a heavy tail it comes from where little mass is.
    density += second / (4 * variance[group, None] + np.finfo(float).tiny)
    error = np.abs(density @ _TO_CHEBYSHEV[-2:].T).sum(axis=1) / mass[group]
    moments = np.stack([top + np.log(mass), centre, variance, mean(third), mean(third * x)])
    return moments, masses / mass[group], error


def _halve(panels: Panels, rough: Ints) -> Panels:
    """In the middle of asinh ξ, so that a long panel reaches the prior's scale in a few steps."""
    owner, low, high = panels.take(rough)
    middle = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
    middle = np.where(high - low < 0.1 * np.abs(low), (low + high) / 2, middle)
    return Panels(
        np.insert(panels.owner, rough, owner),
        np.insert(panels.low, rough + 1, middle),
        np.insert(panels.high, rough, middle),
    )

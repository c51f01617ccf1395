"""A sample from the density 1 + g, where g has the mean 0 and the supremum ½."""

import math
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.basis import System
from invstore.engine.counts.data import FINEST, Counts, centred, truth_at
from invstore.engine.counts.log_density import LogDensity
from invstore.engine.memory import remembered
from invstore.engine.meshes.supremum import peaks
from invstore.engine.observations import Points
from invstore.engine.operators.classical import Identity
from invstore.engine.sequences.coefficients import ZERO, Coefficients


@dataclass(frozen=True, kw_only=True, eq=False)
class DensityData(Counts):
    """`truth` is g. Simulated points are known by their cell, until finer bins ask for more."""

    entropy: int | None = None  # What places simulated points inside their cells.

    @classmethod
    def simulated(
        cls, declared: Coefficients, beta: float, n: int, rng: np.random.Generator
    ) -> DensityData:
        truth = _scaled(declared)
        return cls(
            operator=Identity(),
            truth=truth,
            beta=beta,
            n=n,
            x=(np.arange(FINEST) + 0.5) / FINEST,
            counts=rng.multinomial(n, np.diff(_distribution(truth, FINEST))).astype(float),
            entropy=int(rng.integers(2**62)),
        )

    @classmethod
    def observed(cls, x: Floats) -> DensityData:
        """A user's sample, carried to [0, 1]."""
        values, counts = np.unique(x, return_counts=True)
        return cls(
            operator=Identity(), truth=ZERO, beta=math.nan, n=x.size, x=values, counts=1.0 * counts
        )

    def truth_values(self, x: Floats, tolerance: float = 0.0) -> Floats:
        return 1 + truth_at(self.truth, Points(x))

    def observation(self, basis: System) -> LogDensity:
        return LogDensity(self, basis)

    def binned(self, bins: int) -> Floats:
        """The counts in so many equal bins. All numbers of bins see the same sample."""
        if self.entropy is None or FINEST % bins == 0:
            ends = np.searchsorted(self.x, np.arange(bins) / bins)
            return np.diff(np.append(0, self.counts.cumsum())[ends], append=self.n)
        counts, rng = self.counts.astype(np.int64), np.random.default_rng(self.entropy)
        while counts.size < bins:
            masses = np.diff(_distribution(self.truth, 2 * counts.size))
            left = rng.binomial(counts, masses[::2] / (masses[::2] + masses[1::2]))
            counts = np.column_stack([left, counts - left]).ravel()
        if counts.size == bins:
            return 1.0 * counts
        # Each edge of a bin cuts a cell of its own.
        cut, grid = np.arange(bins) * counts.size // bins, _distribution(self.truth, counts.size)
        share = (_distribution(self.truth, bins)[:-1] - grid[cut]) / np.diff(grid)[cut]
        before = (counts.cumsum() - counts)[cut] + rng.binomial(counts[cut], share.clip(0, 1))
        return np.asarray(np.diff(before, append=self.n), float)


@remembered
def _scaled(declared: Coefficients) -> Coefficients:
    g = centred(declared)
    _, highest = peaks(lambda u: np.abs(truth_at(g, Points(u[:, 0]))), 2**10, 1, flat=1e-10)
    return g.times(lambda k: np.full(k.shape, 0.5 / highest if highest else 0))


@remembered
def _distribution(truth: Coefficients, cells: int) -> Floats:
    """The distribution function at the edges of equal cells: cosines integrate to sines."""
    x = np.arange(cells + 1) / cells
    sums = sum(truth.transform(lambda k: 1 / (np.pi * (k - 1)), parity, x) for parity in (0, 1))
    found = x + np.sqrt(2) * (sums * np.exp(-1j * np.pi * x)).imag
    found[[0, -1]] = 0, 1
    return np.asarray(found)

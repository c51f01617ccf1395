"""Sums over a sample, by Gauss's rule with two nodes in each panel of [0, 1]."""

import math
from copy import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from invstore.engine.arrays import Floats, chunks, first
from invstore.engine.bases.basis import System
from invstore.engine.counts.data import FINEST, Counts
from invstore.engine.memory import remembered
from invstore.engine.sampling.likelihood import Likelihood

# A real sample may have ties, and so a posterior with peaks that are narrower than its terms.
_LEAST_SIMULATED, _LEAST_REAL = 2**8, 2**11


class Nodes(NamedTuple):
    x: Floats
    weights: Floats


@dataclass(eq=False)
class Condensed(Likelihood):
    """A likelihood that meets the sample only at the nodes of so many panels."""

    terms: int
    panels: int
    _rows: Floats = field(init=False)  # Each term at each node. `evaluate` keeps their precision.

    def rounded(self) -> Self | None:
        if self._rows.dtype == np.float32:
            return None
        found = copy(self)
        found._rows = self._rows.astype(np.float32)
        return found

    def at_nodes(self, f: Floats) -> Floats:
        return np.asarray(f.astype(self._rows.dtype) @ self._rows.T)

    def coarser(self) -> Self | None:
        return replace(self, panels=self.panels // 2) if self.panels >= 2 * self.terms else None


def panels_for(data: Counts, terms: int, basis: System) -> int:
    """So many keep all that the data say about these terms. Chains may find that fewer do."""
    least = _LEAST_REAL if math.isnan(data.beta) else _LEAST_SIMULATED
    waves = 26 * math.sqrt(basis.detail * terms)
    if basis.detail > 1:
        # As measured for wavelets, the mode moves by √n·terms/(10·panels²·regularity⁶) sds.
        waves = max(waves, data.n**0.25 * math.sqrt(terms) / basis.regularity**3)
    return max(least, resolving(data, max(terms, waves)))


def resolving(data: Counts, terms: float) -> int:
    """How many panels integrate a function of so many terms, to well within the noise."""
    least = max(64, 1.25 * terms, 12 * (data.n / terms) ** 0.125)
    return min(FINEST, int(2 ** math.ceil(math.log2(least))))


@remembered
def edges_for(basis: System, terms: int, panels: int) -> Floats:
    """Equal panels, halved wherever the basis is finer than on average, as polynomials are at 0."""
    edges, k = np.linspace(0, 1, panels + 1), first(terms)
    middles, width = (edges[1:] + edges[:-1]) / 2, 1 / panels
    while middles.size and width > 1 / FINEST:
        values = (basis.values(middles[part], k) for part in chunks(middles.size, terms))
        crowding = np.concatenate([np.vecdot(rows, rows) for rows in values]) * width
        middles, width = middles[crowding > 2.1 * terms / panels], width / 2
        edges = np.union1d(edges, middles)
        middles = np.concatenate([middles - width / 2, middles + width / 2])
    return edges


def uniform(edges: Floats) -> Nodes:
    """The rule for ∫ dx."""
    halves = np.diff(edges) / 2
    x = edges[:-1, None] + np.outer(halves, 1 + np.array([-1, 1]) / math.sqrt(3))
    return Nodes(x.ravel(), halves.repeat(2))


def condense(x: Floats, counts: Floats, edges: Floats) -> Nodes:
    """The rule for counts at increasing points, whose moments it keeps up to the third."""
    x, counts = x[counts > 0], counts[counts > 0]
    starts = np.unique(np.searchsorted(x, edges[:-1]))
    starts = starts[starts < x.size]
    mass = np.add.reduceat(counts, starts)
    mean = np.add.reduceat(counts * x, starts) / mass
    offsets = x - mean.repeat(np.diff(starts, append=x.size))
    squares = counts * offsets**2
    variance = np.add.reduceat(squares, starts) / mass
    single = variance < 1e-24
    shift = np.add.reduceat(squares * offsets, starts) / (2 * mass * (variance + single))
    reach = np.sqrt(variance + shift**2)
    tilt = np.divide(shift, reach, np.ones(mass.size), where=~single)
    nodes = np.column_stack([mean + shift - reach, mean + shift + reach]).clip(0, 1)
    weights = np.column_stack([1 + tilt, 1 - tilt]) * mass[:, None] / 2
    return Nodes(nodes[weights > 0], weights[weights > 0])

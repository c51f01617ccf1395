"""Outcomes with P(Y = 1 | x) = Ψ(f(x))."""

import math
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, first, totals
from invstore.engine.bases.basis import System
from invstore.engine.counts.data import FINEST, Counts, truth_at
from invstore.engine.counts.links import LINKS, Link
from invstore.engine.counts.panels import Condensed, condense, edges_for, panels_for
from invstore.engine.counts.tallies import Tally, cell_masses
from invstore.engine.functions import RandomFunction, View
from invstore.engine.observations import Points
from invstore.engine.operators.classical import Identity
from invstore.engine.sampling.inference import Observation
from invstore.engine.sampling.pooled import Derived, PooledSeries
from invstore.engine.sequences.coefficients import ZERO, Coefficients

_EDGES = Points(np.linspace(0, 1, FINEST + 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class BinaryData(Counts):
    """`truth` is the latent f0, and `counts` are the trials."""

    sample: Tally
    successes: Floats
    link: Link

    @classmethod
    def simulated(
        cls, truth: Coefficients, beta: float, tally: Tally, link: str, rng: np.random.Generator
    ) -> BinaryData:
        chances = LINKS[link].probability(tally.values(truth))
        successes = 1.0 * rng.binomial(tally.counts.astype(np.int64), chances)
        return cls._of(tally, successes, link, truth, beta)

    @classmethod
    def observed(cls, x: Floats, y: Floats, link: str = "logistic") -> BinaryData:
        """A user's outcomes y, each 0 or 1, at points x carried to [0, 1]."""
        tally = Tally.of(x)
        return cls._of(tally, totals(np.searchsorted(tally.x, x), y), link, ZERO, math.nan)

    @classmethod
    def _of(
        cls, tally: Tally, successes: Floats, link: str, truth: Coefficients, beta: float
    ) -> BinaryData:
        return cls(
            operator=Identity(),
            truth=truth,
            beta=beta,
            n=int(tally.counts.sum()),
            sample=tally,
            x=tally.x,
            counts=tally.counts,
            successes=successes,
            link=LINKS[link],
        )

    @property
    def information(self) -> float:
        return float(self.link.bend(np.zeros(1))[0])

    def truth_values(self, x: Floats, tolerance: float = 0.0) -> Floats:
        return truth_at(self.truth, Points(x))

    def truth_image(self, x: Floats, tolerance: float = 3e-4) -> Floats:
        return self.link.probability(self.truth_values(x))

    def observation(self, basis: System) -> Latent:
        return Latent(self, basis)


@dataclass(eq=False)
class Binomial(Condensed):
    """Σ log Ψ(±f(x)), with the plus sign for a success."""

    data: BinaryData
    basis: System

    def __post_init__(self) -> None:
        data, edges = self.data, edges_for(self.basis, self.terms, self.panels)
        outcomes = data.successes, data.counts - data.successes
        successes, failures = (condense(data.x, counts, edges) for counts in outcomes)
        x, self._counts = np.hstack([successes, failures])
        self._rows = self.basis.values(x, first(self.terms))
        self._rows[successes.x.size :] *= -1

    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        value, slope = self.data.link.logarithm(self.at_nodes(f))
        slope *= self._counts.astype(slope.dtype)
        return value @ self._counts, slope @ self._rows

    def information(self, f: Floats) -> Floats:
        root = self._rows * np.sqrt(self._counts * self.data.link.bend(self._rows @ f))[:, None]
        return np.asarray(root.T @ root)

    def gain(self, variance: float) -> float:
        return 1 / math.sqrt(1 + self.data.link.flattening * variance)


@dataclass
class Latent(Observation):
    data: BinaryData
    basis: System

    def likelihood(self, terms: int) -> Binomial:
        return Binomial(terms, panels_for(self.data, terms, self.basis), self.data, self.basis)

    def hides(self, terms: int) -> bool:
        return self.data.hides(terms)

    def function(self, series: PooledSeries) -> RandomFunction:
        return _Linked(series, self.data.link)

    def variables(self, series: PooledSeries, function: RandomFunction) -> dict[str, Floats]:
        data, mean = self.data, series.coefficients
        fitted = self.basis.combine(data.x, mean)
        chances = data.link.probability(data.sample.values(data.truth))
        error = math.sqrt((data.link.probability(fitted) - chances) ** 2 @ data.counts / data.n)
        if data.sample.law is None:
            margins = 2 * chances - 1
            risk = np.abs(margins) * ((fitted > 0) != (margins > 0)) @ data.counts / data.n
        else:
            margins = 2 * data.link.probability(truth_at(data.truth, _EDGES)) - 1
            fitted = self.basis.combine(_EDGES.x, mean)
            risk = _disagreement(margins, fitted) @ cell_masses(data.sample.law)
        return {"prediction_error": np.array([error]), "excess_risk": np.array([risk])}


def _disagreement(margins: Floats, fitted: Floats) -> Floats:
    """The mean in each cell of |margin| where the two differ in sign, both being linear there."""
    signs = np.array([margins, fitted]) > 0
    cells = np.flatnonzero((signs[:, :-1] != signs[0, 1:]).any(axis=0) | (signs[0] != signs[1])[1:])
    starts = np.array([margins[cells], fitted[cells]])
    slopes = np.array([margins[cells + 1], fitted[cells + 1]]) - starts
    roots = np.divide(-starts, slopes, np.zeros(starts.shape), where=slopes != 0).clip(0, 1)
    cuts = np.pad(np.sort(roots, axis=0), ((1, 1), (0, 0)), constant_values=(0, 1))
    margin, fit = starts[:, None] + slopes[:, None] * (cuts[1:] + cuts[:-1]) / 2
    pieces = np.abs(margin) * ((margin > 0) != (fit > 0)) * np.diff(cuts, axis=0)
    found = np.zeros(margins.size - 1)
    found[cells] = pieces.sum(axis=0)
    return found


class _Linked(Derived):
    """The latent f, whose image is the probability."""

    def __init__(self, series: PooledSeries, link: Link) -> None:
        super().__init__(series)
        self._link = link

    def shown(self, view: View, values: Floats) -> Floats:
        return self._link.probability(values) if view.image else values

    def mean(self, view: View) -> Floats:
        return super().mean(view) if view.image else self.series.mean(view)

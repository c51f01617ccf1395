"""Outcomes with P(Y = 1 | x) = Ψ(f(x))."""

import math
from dataclasses import dataclass, replace

import numpy as np

from invstore.engine.arrays import Floats, first, totals
from invstore.engine.bases.basis import System
from invstore.engine.counts.data import FINEST, Counts, centred, edges_for
from invstore.engine.counts.links import LINKS, Link
from invstore.engine.counts.tallies import Tally, cell_masses, truth_at
from invstore.engine.functions import RandomFunction, View
from invstore.engine.observations import Points
from invstore.engine.operators.classical import Identity
from invstore.engine.sampling.inference import Observation
from invstore.engine.sampling.likelihood import Likelihood
from invstore.engine.sampling.pooled import Derived, PooledSeries
from invstore.engine.sequences.coefficients import ZERO, Coefficients

_EDGES = Points(np.linspace(0, 1, FINEST + 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class BinaryData(Counts):
    """`truth` is the latent f0, and `counts` are the trials."""

    sample: Tally
    successes: Floats
    link: Link
    chances: Floats  # Ψ(f0) at the points.

    @classmethod
    def simulated(
        cls, declared: Coefficients, beta: float, tally: Tally, link: str, rng: np.random.Generator
    ) -> "BinaryData":
        truth = centred(declared)
        chances = LINKS[link].probability(tally.values(truth))
        successes = np.asarray(rng.binomial(tally.counts.astype(np.int64), chances), float)
        return cls._of(truth, beta, tally, LINKS[link], successes, chances)

    @classmethod
    def observed(cls, x: Floats, y: Floats, link: str = "logistic") -> "BinaryData":
        """A user's outcomes y, each 0 or 1, at points x carried to [0, 1]."""
        tally = Tally.of(x)
        successes = totals(np.searchsorted(tally.x, x), y)
        return cls._of(ZERO, math.nan, tally, LINKS[link], successes, np.full(tally.x.size, 0.5))

    @classmethod
    def _of(
        cls,
        truth: Coefficients,
        beta: float,
        tally: Tally,
        link: Link,
        successes: Floats,
        chances: Floats,
    ) -> "BinaryData":
        return cls(
            operator=Identity(),
            truth=truth,
            beta=beta,
            n=int(tally.counts.sum()),
            sample=tally,
            x=tally.x,
            counts=tally.counts,
            successes=successes,
            link=link,
            chances=chances,
        )

    def truth_values(self, x: Floats, tolerance: float = 0.0) -> Floats:
        return truth_at(self.truth, Points(x))

    def truth_image(self, x: Floats, tolerance: float = 3e-4) -> Floats:
        return self.link.probability(self.truth_values(x))

    def observation(self, basis: System) -> "Latent":
        return Latent(self, basis)


@dataclass(frozen=True)
class Binomial(Likelihood):
    """Successes in trials, each with the probability Ψ(gain·rows·f)."""

    rows: Floats
    successes: Floats
    trials: Floats
    link: Link
    gain: float = 1.0

    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        value, slope = self.link.evaluate(
            (self.gain * f) @ self.rows.T, self.successes, self.trials
        )
        return value, (slope @ self.rows) * self.gain

    def information(self, f: Floats) -> Floats:
        bend = self.link.bend(self.rows @ (self.gain * f), self.successes, self.trials)
        root = self.rows * (self.gain * np.sqrt(bend))[:, None]
        return np.asarray(root.T @ root)

    def blurred(self, variance: float) -> "Binomial":
        return replace(self, gain=(1 + self.link.flattening * variance) ** -0.5)


@dataclass
class Latent(Observation):
    data: BinaryData
    basis: System

    def likelihood(self, terms: int) -> Binomial:
        data = self.data
        edges = edges_for(self.basis, terms, data.cells(terms))
        sums = [data.pooled(edges, v) for v in (data.counts, data.successes, data.counts * data.x)]
        trials, successes, moments = np.array(sums)[:, sums[0] > 0]
        rows = self.basis.values(moments / trials, first(terms))
        return Binomial(rows, successes, trials, data.link)

    def hides(self, terms: int) -> bool:
        information = self.data.link.bend(np.zeros(1), np.zeros(1), np.ones(1))[0] * self.data.n
        return bool(information * self.data.truth.energy(np.ones_like, terms) > terms)

    def function(self, series: PooledSeries) -> RandomFunction:
        return _Linked(series, self.data.link)

    def variables(self, series: PooledSeries, function: RandomFunction) -> dict[str, Floats]:
        data, mean = self.data, series.coefficients
        fitted = self.basis.combine(data.x, mean)
        error = math.sqrt(
            (data.link.probability(fitted) - data.chances) ** 2 @ data.counts / data.n
        )
        if data.sample.law is None:
            margins = 2 * data.chances - 1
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
    found = np.zeros(margins.size - 1)
    found[cells] = (np.abs(margin) * ((margin > 0) != (fit > 0)) * np.diff(cuts, axis=0)).sum(
        axis=0
    )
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

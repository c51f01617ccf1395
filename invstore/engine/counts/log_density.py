"""Densities exp(f)/∫exp(f), for a series f."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.bases.basis import System
from invstore.engine.counts.data import Counts, edges_for
from invstore.engine.drawn import Ruler
from invstore.engine.functions import RandomFunction, View
from invstore.engine.norms import L2, Norm
from invstore.engine.sampling.inference import Observation
from invstore.engine.sampling.likelihood import Likelihood
from invstore.engine.sampling.pooled import Derived, PooledSeries


class Multinomial(Likelihood):
    """Counts in cells with probabilities proportional to width·exp(rows·f)."""

    def __init__(self, rows: Floats, widths: Floats, counts: Floats) -> None:
        # Less their mean over the sample, the rows leave only the normaliser to be computed.
        self._n = counts.sum()
        self._rows, self._widths = rows - counts @ rows / self._n, widths

    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        heights = f @ self._rows.T
        top = heights.max(axis=1)
        heights -= top[:, None]
        masses = np.exp(heights, out=heights)
        masses *= self._widths
        total = masses.sum(axis=1)
        return -self._n * (np.log(total) + top), (masses @ self._rows) * (-self._n / total[:, None])

    def information(self, f: Floats) -> Floats:
        heights = self._rows @ f
        masses = self._widths * np.exp(heights - heights.max())
        masses /= masses.sum()
        root = self._rows - masses @ self._rows
        root *= np.sqrt(self._n * masses)[:, None]
        return np.asarray(root.T @ root)


@dataclass
class LogDensity(Observation):
    idle = 1  # The constant, which the normaliser takes away.

    data: Counts
    basis: System

    def likelihood(self, terms: int) -> Multinomial:
        edges = edges_for(self.basis, terms, self.data.cells(terms))
        rows = self.basis.values((edges[1:] + edges[:-1]) / 2, first(terms))
        return Multinomial(rows, np.diff(edges), self.data.pooled(edges, self.data.counts))

    def hides(self, terms: int) -> bool:
        return self.data.n * self.data.truth.energy(np.ones_like, terms) > terms

    def function(self, series: PooledSeries) -> RandomFunction:
        # The exponential of a tall peak is narrower than the terms that make it.
        height = np.ptp(series.mean(View(np.linspace(0, 1, 4 * series.terms))))
        nodes = self.data.nodes(series.terms * math.ceil(math.sqrt(height / 4 + 1e-9)))
        return _Normalised(series, edges_for(self.basis, series.terms, nodes))

    def ruler(
        self, series: PooledSeries, function: RandomFunction, norm: Norm, rng: np.random.Generator
    ) -> Ruler:
        return norm.ruler(function, self.data, rng)

    def variables(self, series: PooledSeries, function: RandomFunction) -> dict[str, Floats]:
        return density_variables(function, self.data)


def density_variables(function: RandomFunction, data: Counts) -> dict[str, Floats]:
    """The data observe the density itself, so the prediction error is its error in L²."""
    ruler = L2().ruler(function, data, np.random.default_rng(0))
    return {"prediction_error": np.array([ruler.error])}


class _Normalised(Derived):
    def __init__(self, series: PooledSeries, edges: Floats) -> None:
        super().__init__(series)
        self._nodes, self._widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)

    def latent(self, view: View) -> View:
        return View(np.concatenate([view.x, self._nodes]))

    def shown(self, view: View, values: Floats) -> Floats:
        own = len(view.x)
        values -= values[:, own:].max(axis=1, keepdims=True)
        np.exp(values, out=values)
        return np.asarray(values[:, :own] / (values[:, own:] @ self._widths)[:, None])

    def mean(self, view: View) -> Floats:
        logs = self.series.mean(View(view.x)) + np.interp(view.x, self._nodes, self._log_factor)
        return np.asarray(np.exp(logs))

    @cached_property
    def _log_factor(self) -> Floats:
        """log E p − E f at the nodes, which is nearly constant and so can be interpolated.

        It is read from the same draws on both sides, whose first-order noise cancels.
        """
        series, rng, count = self.series, np.random.default_rng(0), 0
        logs, densities = np.zeros((2, self._nodes.size))
        while count < series.most:
            values = series.values(View(self._nodes), *series.first(count + 128, count), rng)
            logs += values.sum(axis=0)
            values = np.exp(values - values.max(axis=1, keepdims=True))
            values /= (values @ self._widths)[:, None]
            densities += values.sum(axis=0)
            count += len(values)
            # The relative variance of the density is what is left of the noise, squared.
            if count >= min(2**15, 1.5e5 * (values.var(axis=0) @ self._widths)):
                break
        factor = np.log(densities.clip(min=1e-300)) - logs / count
        heights = self.series.mean(View(self._nodes)) + factor
        return np.asarray(factor - np.logaddexp.reduce(heights + np.log(self._widths)))

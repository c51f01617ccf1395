"""Densities exp(f)/∫exp(f), for a series f."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Flags, Floats, first
from invstore.engine.bases.basis import System
from invstore.engine.counts.data import Counts
from invstore.engine.counts.panels import (
    Condensed,
    Nodes,
    condense,
    edges_for,
    panels_for,
    resolving,
    uniform,
)
from invstore.engine.drawn import Ruler
from invstore.engine.functions import RandomFunction, View
from invstore.engine.norms import L2, Norm
from invstore.engine.sampling.chains import DRAWS_FOR_MEAN
from invstore.engine.sampling.inference import Observation
from invstore.engine.sampling.pooled import Derived, PooledSeries


@dataclass(eq=False)
class Exponential(Condensed):
    """Σ f(x_i) − n log ∫ exp(f)."""

    data: Counts
    basis: System

    def __post_init__(self) -> None:
        data, edges = self.data, edges_for(self.basis, self.terms, self.panels)
        (x, self._widths), self._n = uniform(edges), data.n
        # Less their mean over the sample, the rows leave only the normaliser to be computed.
        mean = self.basis.correlate(*condense(data.x, data.counts / data.n, edges), self.terms)
        self._rows = self.basis.values(x, first(self.terms)) - mean

    @cached_property
    def idle(self) -> Flags:
        """A constant, which the normaliser takes away."""
        return np.asarray(np.ptp(self._rows, axis=0) < 1e-9)

    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        heights = self.at_nodes(f)
        heights -= (top := heights.max(axis=1))[:, None]
        total = np.exp(heights, out=heights) @ self._widths
        heights *= self._widths.astype(heights.dtype)
        # A peak between the nodes would escape the normaliser. It counts as one on a node.
        value = np.minimum(-np.log(total) - top, -math.log(self._widths.min()))
        return self._n * value, heights @ self._rows * (-self._n / total[:, None])

    def information(self, f: Floats) -> Floats:
        heights = self._rows @ f
        masses = self._widths * np.exp(heights - heights.max())
        masses /= masses.sum()
        root = self._rows - masses @ self._rows
        root *= np.sqrt(self._n * masses)[:, None]
        return np.asarray(root.T @ root)


@dataclass
class LogDensity(Observation):
    data: Counts
    basis: System

    def likelihood(self, terms: int) -> Exponential:
        return Exponential(terms, panels_for(self.data, terms, self.basis), self.data, self.basis)

    def hides(self, terms: int) -> bool:
        return self.data.hides(terms)

    def function(self, series: PooledSeries) -> RandomFunction:
        # The exponential of a tall peak is narrower than the terms that make it.
        height = np.ptp(series.mean(View(np.linspace(0, 1, 4 * series.terms))))
        panels = resolving(self.data, series.terms * math.sqrt(1 + height))
        return _Normalised(series, uniform(edges_for(self.basis, series.terms, panels)))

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
    def __init__(self, series: PooledSeries, nodes: Nodes) -> None:
        super().__init__(series)
        self._nodes, self._widths = nodes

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
            if count >= min(2**15, DRAWS_FOR_MEAN * (values.var(axis=0) @ self._widths)):
                break
        factor = np.log(densities.clip(min=1e-300)) - logs / count
        heights = self.series.mean(View(self._nodes)) + factor
        return np.asarray(factor - np.logaddexp.reduce(heights + np.log(self._widths)))

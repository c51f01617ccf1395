"""A quadratic norm on the draws of chains, which needs their coefficients alone."""

from dataclasses import replace

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.drawn import Distances, Ruler
from invstore.engine.gauges import Gauge
from invstore.engine.sampling.chains import Chains
from invstore.engine.sampling.pooled import PooledSeries

_UNEVEN = 4.0  # The mean square of the states' spreads over their squared mean.


class GaugeRuler(Ruler):
    """Under a severely smoothing operator, rare states with one more term make most of the spread.

    Other chains then favour each state by its share of the spread, and their draws are weighted.
    """

    def __init__(self, series: PooledSeries, gauge: Gauge, rng: np.random.Generator) -> None:
        self._gauge, self._seed, self.most = gauge, rng.integers(2**62), series.most
        self._tails = series.variance * np.array(
            [gauge.tail(prior.variances) if series.infinite else 0 for prior in series.priors]
        )
        self._series, target = series, series.chains.target
        self._weights: Floats | None = None
        if target.terms.size > 1:
            spreads = target.spreads(gauge.rows) + self._tails + np.finfo(float).tiny
            spreads /= target.weights @ spreads
            if target.weights @ spreads**2 > _UNEVEN:
                tilted = Chains(
                    replace(target, log_prior=target.log_prior + np.log1p(spreads)), rng
                )
                self._series = PooledSeries(tilted)
                self._weights = 1 / (1 + spreads)

    def measure(self, count: int) -> Distances:
        series, gauge = self._series, self._gauge
        states, f = series.first(max(count, series.enough))
        weights = None if self._weights is None else self._weights[states]
        mean = gauge.rows @ series.chains.mean(states.size, weights)
        deviations, tails, miss = f @ gauge.rows.T - mean, self._tails[states], mean - gauge.truth
        if gauge.finite:
            noise = np.random.default_rng(self._seed).standard_normal(deviations.shape)
            deviations += np.sqrt(tails / len(gauge.rows))[:, None] * noise
        to_mean = np.vecdot(deviations, deviations) + tails * (not gauge.finite)
        error = float(miss @ miss + gauge.rest)
        to_truth = to_mean + 2 * deviations @ miss + error
        return Distances(error, to_truth, to_mean, series.groups(0, states.size), weights)

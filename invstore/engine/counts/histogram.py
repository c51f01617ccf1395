"""The posterior under Dirichlet weights on equal bins, which is conjugate."""

import math
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.counts.data import FINEST
from invstore.engine.counts.density import DensityData
from invstore.engine.functions import Hyperposterior, RandomFunction, View
from invstore.errors import LimitError

MAX_BINS = 2**22
_NEGLIGIBLE = 30.0  # In the logarithm of a posterior probability.


@dataclass
class Histograms(RandomFunction):
    """A mixture of Dirichlet laws, each on the bins of its own histogram."""

    parameters: list[Floats]
    hyperposterior: Hyperposterior

    @property
    def resolution(self) -> int:
        """A multiple of the likely numbers of bins, so that no step crosses an edge."""
        likely = np.flatnonzero(self.hyperposterior.probabilities > 1e-4)
        bins = self.parameters[int(likely[-1])].size
        return 4 * bins * int(np.clip(2**12 // bins, 2, 32))

    def mean(self, view: View) -> Floats:
        mixed = zip(self.hyperposterior.probabilities, self.parameters, strict=True)
        return np.asarray(sum(p * _heights(weights, view.x) for p, weights in mixed))

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.parameters), count, p=self.hyperposterior.probabilities)
        values = np.empty((count, len(view.x)))
        for i in np.unique(chosen):
            own, shapes = np.flatnonzero(chosen == i), self.parameters[i]
            values[own] = _heights(rng.standard_gamma(shapes, (own.size, shapes.size)), view.x)
        return values


def _heights(weights: Floats, x: Floats) -> Floats:
    bins = weights.shape[-1]
    scaled = weights * (bins / weights.sum(axis=-1, keepdims=True))
    return np.asarray(scaled.take(np.minimum(x * bins, bins - 1).astype(int), axis=-1))


def fixed_bins(data: DensityData, bins: int, concentration: float) -> Histograms:
    counts = data.binned(_within_limit(bins))
    law = Hyperposterior({}, np.ones(1), _log_evidence(counts, concentration))
    return Histograms([counts + concentration], law)


def random_bins(data: DensityData, penalty: float, concentration: float) -> Histograms:
    """With p(J) ∝ exp(−penalty·J) on J = 1, 2, 4, …"""

    def score(counts: Floats) -> float:
        return _log_evidence(counts, concentration) - penalty * counts.size

    levels = [data.binned(FINEST)]
    while levels[0].size > 1:
        levels.insert(0, levels[0][::2] + levels[0][1::2])
    scores = [score(counts) for counts in levels]
    while scores[-1] > max(scores) - _NEGLIGIBLE:
        levels.append(data.binned(_within_limit(2 * levels[-1].size)))
        scores.append(score(levels[-1]))
    total = np.logaddexp.reduce(scores)
    kept = np.flatnonzero(scores > total - _NEGLIGIBLE)
    weights = np.exp(np.array(scores)[kept] - max(scores))
    evidence = total - np.logaddexp.reduce(-penalty * 2.0 ** np.arange(64))
    law = Hyperposterior({"terms": 2.0**kept}, weights / weights.sum(), float(evidence))
    return Histograms([levels[i] + concentration for i in kept], law)


def _within_limit(bins: int) -> int:
    if bins > MAX_BINS:
        raise LimitError(
            f"the histogram needs more than {MAX_BINS:,} bins, which would not fit in memory; "
            "use a larger penalty or a smaller n"
        )
    return bins


def _log_evidence(counts: Floats, concentration: float) -> float:
    """Of the sample itself. The parts c log c − c of log Γ are of size n log n, and are joined."""
    from scipy.special import gammaln, xlogy

    def rest(c: Floats, a: float) -> float:
        """Σ log Γ(c + a) − log Γ(a) − (c log c − c), by Stirling's series where c is large."""
        large = np.maximum(c, 1e6)
        series = (large + a - 0.5) * np.log1p(a / large) + (a - 0.5) * np.log(large) - a
        direct = gammaln(c + a) - xlogy(c, c) + c
        terms = np.where(c > 1e6, series + math.log(2 * math.pi) / 2, direct)
        return float(np.sum(terms - math.lgamma(a)))

    n, bins, filled = counts.sum(keepdims=True), counts.size, counts[counts > 0]
    fit = np.sum(filled * np.log(filled * (bins / n)))
    return float(fit + rest(filled, concentration) - rest(n, bins * concentration))

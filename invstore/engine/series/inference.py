"""The posterior of a series with at most as many terms as the data have classes.

Each term then has a class to itself. Given M the terms are independent, and p(M | Y) is a running
product of their Bayes factors.
"""

from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, from_the_tail
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.exact import Exact
from invstore.engine.functions import Hyperposterior
from invstore.engine.hierarchy import Truncated, hyperparameter
from invstore.engine.mixtures.weights import is_plausible, probabilities, prominence
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded, Piece
from invstore.engine.posterior import Inference
from invstore.engine.series.curved import curved_terms
from invstore.engine.series.distance import SeriesDistance
from invstore.engine.series.terms import Terms, gaussian_terms
from invstore.errors import LimitError

MAX_TERMS = 2**22


class Head:
    """The first terms and their data, as columns."""

    def __init__(self, data: Decoupled, terms: int) -> None:
        j = np.arange(1, terms + 1)
        self.ranks, self.noise_sd = j[:, None].astype(float), data.noise_sd
        self.loading, self.signal = data.loadings(j)[:, None], data.signal(j)[:, None]
        self.truth, self.weights = data.truth(j)[:, None], data.weights(self.ranks)
        self.truth_rest = data.truth.energy(np.ones_like, terms)
        self.signal_rest = data.missed(terms)

    def terms(self, prior: Truncated, noise: Floats) -> Terms:
        scales = self.weights * prior.scales(self.ranks)
        c = scales * self.loading / self.noise_sd
        z = self.signal / self.noise_sd + noise
        if prior.law.is_gaussian:
            return gaussian_terms(scales, c, z)
        return curved_terms(prior.law, scales, c, z)

    def errors(self, mean: Floats) -> tuple[Floats, Floats]:
        """The squared error and prediction error of these coefficients."""
        miss, image_miss = mean - self.truth, self.loading * mean - self.signal
        error, image_error = (np.einsum("ks,ks->s", m, m) for m in (miss, image_miss))
        return error + self.truth_rest, image_error + self.signal_rest


def plausible_terms(data: Decoupled, prior: Truncated) -> range | None:
    """The values of M to which any seed may give weight, or None if they pass the last class."""
    classes, terms = data.aliasing.classes, 32
    if prior.terms:
        return range(prior.terms, prior.terms + 1) if prior.terms <= classes else None
    nodes, shares = np.sqrt(3) * np.array([[-1, 0, 1]]), np.array([1, 4, 1]) / 6
    while terms <= MAX_TERMS:
        head = Head(data, min(terms, classes))
        posterior = head.terms(prior, nodes)
        gain = posterior.gain[1:] - prior.penalty
        expected = gain @ shares
        score, variance = map(from_the_tail, (-expected, (gain - expected[:, None]) ** 2 @ shares))
        best = int(score.argmax())
        deficit = score[best] - score - prominence(posterior.variance[:, 0].cumsum(), best)
        sd = np.sqrt(np.abs(variance - variance[best]))
        kept = np.flatnonzero(is_plausible(deficit, sd))
        # Later terms gain at most half the energy of their signal, as a lacunary truth's do.
        if not is_plausible(deficit[-1] - head.signal_rest / data.noise_sd**2 / 2, sd[-1]):
            return range(kept[0] + 1, kept[-1] + 2)
        if terms >= classes:
            return None
        terms *= 2
    raise LimitError(
        f"the series has more than {MAX_TERMS:,} terms, which would not fit in memory; "
        "use a larger penalty or a smaller n"
    )


class SeriesInference(Inference):
    def __init__(self, data: Decoupled, prior: Truncated, window: range) -> None:
        self.prior, self.window, self.width = prior, np.array(window), window[-1]
        self.head = Head(data, self.width)
        self.batch = max(1, min(Inference.batch, 2**18 // self.width))
        variances = self.head.terms(prior, np.zeros((1, 1))).variance[:, 0]
        self.spreads = variances.cumsum()[window[0] - 1 :]

    def posterior(self, noise: Noise) -> _Series:
        terms = self.head.terms(self.prior, noise.values[:, : self.width].T.copy())
        # Accumulated from the tail: the first terms gain amounts of size n.
        log_weights = -from_the_tail(terms.gain[self.window[0] :])
        log_weights += self.prior.log_weights(self.window)[:, None]
        return _Series(self, terms, probabilities(log_weights, self.spreads))


@dataclass
class _Series(Exact):
    inference: SeriesInference
    terms: Terms
    weights: Floats

    def __post_init__(self) -> None:
        least, terms = self.inference.window[0], self.terms
        present = from_the_tail(self.weights[1:])[:-1]
        absent = self.weights[:-1].cumsum(axis=0)
        self._mean = terms.mean.copy()
        self._mean[least:] *= present
        self.error, self.prediction_error = self.inference.head.errors(self._mean)
        optional = present * (terms.variance[least:] + absent * terms.mean[least:] ** 2)
        self.spread = terms.variance[:least].sum(axis=0) + optional.sum(axis=0)

    def to_truth(self) -> SeriesDistance:
        head = self.inference.head
        truth = np.broadcast_to(head.truth, self._mean.shape)
        return SeriesDistance(self.terms, self.weights, truth, head.truth_rest)

    def to_mean(self) -> SeriesDistance:
        return SeriesDistance(self.terms, self.weights, self._mean, 0)

    def extras(self) -> dict[str, Floats]:
        prior = self.inference.prior
        return {} if prior.terms else {prior.variable: self.inference.window @ self.weights}

    def function(self) -> Expanded:
        prior, present = self.inference.prior, np.flatnonzero(self.weights[:, 0])
        counts, weights = self.inference.window[present], self.weights[present, 0]
        best = counts[weights.argmax()]
        evidence = self.terms.gain[:best, 0].sum() + prior.log_weights(best) - np.log(weights.max())
        values = {} if prior.terms else {hyperparameter(prior): counts.astype(float)}
        units = self.inference.head.weights[:, 0]
        pieces = [_Leading(self.terms, units[:m], prior.law.is_gaussian) for m in counts]
        return Expanded(prior, pieces, Hyperposterior(values, weights, float(evidence)))


class _Leading(Piece):
    """The first terms of the first seed, taken back out of the units of the norm."""

    def __init__(self, terms: Terms, units: Floats, is_gaussian: bool) -> None:
        self._terms, self._units, self.is_gaussian = terms, units, is_gaussian
        self.mean = terms.mean[: units.size, 0] / units

    def variance(self, rows: Floats) -> Floats:
        return np.asarray((rows / self._units) ** 2 @ self._terms.variance[: self.mean.size, 0])

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self._terms.draws(count, self.mean.size, rng) / self._units

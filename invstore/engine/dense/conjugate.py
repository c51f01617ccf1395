"""The posterior under a Gaussian prior on the first K coefficients of any basis.

With prior sds D and matrix·D/ε = U S Vᵀ, the coordinates Vᵀ D⁻¹ f are independent under the
posterior, just as in the eigenbasis. A factor on all the sds changes only S.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.balls.forms import Form
from invstore.engine.data import Linear
from invstore.engine.exact import Component, Normal
from invstore.engine.gauges import Gauge
from invstore.engine.hierarchy import Fixed
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded, Piece, certain


class Spectrum(NamedTuple):
    """The decomposition, padded with zeros to one singular value for each term of the prior."""

    left: Floats
    values: Floats
    right: Floats  # D V


class Problem:
    """What all priors on these terms share. Its noise is in the coordinates of `linear`."""

    def __init__(self, linear: Linear, gauge: Gauge) -> None:
        self.linear, self.gauge = linear, gauge
        self.width, self.terms = linear.matrix.shape
        self._last: tuple[Floats, Spectrum] | None = None

    def spectrum(self, prior: Fixed) -> Spectrum:
        sds = np.trim_zeros(prior.scales(np.arange(1.0, self.terms + 1)), "b")
        shape = sds / sds[0]
        last = self._last
        if not (last and last[0].size == sds.size and np.allclose(last[0], shape, 1e-12, 0)):
            matrix = self.linear.matrix[:, : sds.size] * (shape / self.linear.noise_sd)
            left, values, right = np.linalg.svd(matrix, full_matrices=sds.size > self.width)
            more = (0, sds.size - values.size)
            spectrum = Spectrum(
                np.pad(left, ((0, 0), more)), np.pad(values, more), (right * shape).T
            )
            last = self._last = shape, spectrum
        left, values, right = last[1]
        return Spectrum(left, values * sds[0], right * sds[0])

    def standardised(self, noise: Noise) -> Floats:
        """The data over the noise's sd, as (coordinate, seed)."""
        return np.asarray(self.linear.signal[:, None] / self.linear.noise_sd + noise.values.T)


class DenseConjugate(Component):
    def __init__(self, problem: Problem, prior: Fixed) -> None:
        self.problem, self.prior, self.width, self.balls = problem, prior, problem.width, {}
        self.spectrum = left, values, right = problem.spectrum(prior)
        shrunk = 1 / np.sqrt(1 + values**2)
        self.root = right * shrunk  # Of the posterior covariance.
        self.filter = (left * (values * shrunk)).T  # From data to the mean, in units of the root.
        self.seen = problem.gauge.rows[:, : values.size] @ self.root
        self.tail = problem.gauge.tail(prior.variances) if values.size == problem.terms else 0.0
        self.spread = float(np.sum(self.seen**2)) + self.tail

    def posterior(self, noise: Noise) -> "_Normal":
        return _Normal(self, self.problem.standardised(noise))

    def around(self, offsets: Floats, rest: float = 0.0) -> Form:
        along = np.square(self._principal[1].T @ offsets)
        across = np.einsum("cs,cs->s", offsets, offsets) - along.sum(axis=0)
        squares = np.vstack([along, across.clip(min=0), np.full(across.shape, rest)])
        return replace(self.central, squares=squares)

    @cached_property
    def central(self) -> Form:  # type: ignore[override]
        """A row for each principal axis, one for all other directions, and one for later terms."""
        variances, rows = self._principal[0], len(self.seen)
        each = self.tail / rows * self.problem.gauge.finite
        later = 0 if self.problem.gauge.finite else self.tail
        weights = np.append(variances + each, [each, self._later_weight() if later > 0 else 0])
        others = [each * (rows - variances.size), later]
        return Form(weights, np.append(variances + each, others), np.zeros((weights.size, 1)))

    def _later_weight(self) -> float:
        """The one variance that, shared by all later terms, gives their sum the right sd."""
        gauge = self.problem.gauge
        squares = gauge.tail(lambda k: self.prior.variances(k) ** 2)
        return float(np.sum(gauge.rows[:, -1] ** 2) * squares / self.tail)

    @cached_property
    def _principal(self) -> tuple[Floats, Floats]:
        if len(self.seen) > self.seen.shape[1]:
            axes, sds, _ = np.linalg.svd(self.seen, full_matrices=False)
            return sds**2, axes
        variances, axes = np.linalg.eigh(self.seen @ self.seen.T)
        return variances.clip(min=0), axes


@dataclass
class _Normal(Normal):
    inference: DenseConjugate
    data: Floats

    def __post_init__(self) -> None:
        member, linear = self.inference, self.inference.problem.linear
        left, values, _ = member.spectrum
        self._mean = member.filter @ self.data
        self._miss = member.seen @ self._mean - member.problem.gauge.truth[:, None]
        fitted = (left * (linear.noise_sd * values / np.sqrt(1 + values**2))) @ self._mean
        self._image_miss = fitted - linear.signal[:, None]
        self.error = np.sum(self._miss**2, axis=0) + member.problem.gauge.rest
        self.prediction_error = np.sum(self._image_miss**2, axis=0) + linear.rest
        self.spread = np.full(self.error.shape, member.spread)

    def to_truth(self) -> Form:
        return self.inference.around(self._miss, self.inference.problem.gauge.rest)

    def misses(self) -> tuple[Floats, Floats]:
        return self._miss, self._image_miss

    def function(self) -> Expanded:
        member, mean = self.inference, self._mean[:, 0]
        evidence = (mean @ mean - np.log1p(member.spectrum.values**2).sum()) / 2
        return Expanded(member.prior, [_Rooted(member, member.root @ mean)], certain(evidence))


class _Rooted(Piece):
    """Correlated first terms, and then more that the data leave at their prior."""

    def __init__(self, member: DenseConjugate, mean: Floats) -> None:
        terms = max(2**11, 2 * mean.size)
        self._root = member.root
        self._later = np.trim_zeros(member.prior.scales(np.arange(mean.size + 1.0, terms + 1)), "b")
        self.mean = np.pad(mean, (0, self._later.size))
        self.roughness = member.prior.tail(terms)

    def variance(self, rows: Floats) -> Floats:
        first, later = np.split(rows, [len(self._root)], axis=1)
        return np.asarray(np.sum((first @ self._root) ** 2, axis=1) + later**2 @ self._later**2)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        first, later = np.split(rng.standard_normal((count, self.mean.size)), [len(self._root)], 1)
        return self.mean + np.hstack([first @ self._root.T, later * self._later])

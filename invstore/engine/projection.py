"""The Galerkin estimator: least squares on the first terms of a basis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.data import Data
from invstore.engine.dense.terms import within_limit
from invstore.engine.hierarchy import Hierarchy
from invstore.engine.noise import Noise
from invstore.engine.norms import Norm
from invstore.engine.pieces import Expanded, Piece, certain
from invstore.engine.posterior import Estimate, Inference
from invstore.engine.series.inference import Head
from invstore.errors import LimitError

# From the noise to the coefficients, their squared error and their squared prediction error.
type Fit = Callable[[Noise], tuple[Floats, Floats, Floats]]


class Projection(Inference):
    def __init__(self, space: Hierarchy, terms: int, data: Data, norm: Norm) -> None:
        self.space = space
        self.width, self.fit = _diagonal(space, terms, data, norm) or _dense(
            space, terms, data, norm
        )

    def posterior(self, noise: Noise) -> Estimate:
        return _PointEstimate(self.space, *self.fit(noise))


def _diagonal(space: Hierarchy, terms: int, data: Data, norm: Norm) -> tuple[int, Fit] | None:
    decoupled, weights = data.decoupled(space.basis), norm.weights(data)
    if not (decoupled and weights and terms <= decoupled.aliasing.classes):
        return None
    head = Head(decoupled.weighted(weights), terms)
    _require(np.abs(head.loading).min() > 1e-100, terms)

    def fit(noise: Noise) -> tuple[Floats, Floats, Floats]:
        estimate = (head.signal + head.noise_sd * noise.values[:, :terms].T) / head.loading
        return estimate / head.weights, *head.errors(estimate)

    return terms, fit


def _dense(space: Hierarchy, terms: int, data: Data, norm: Norm) -> tuple[int, Fit]:
    linear = data.likelihood(space.basis, within_limit(terms))
    gauge = norm.gauge(data, space.basis, terms)
    left, values, right = np.linalg.svd(linear.matrix, full_matrices=False)
    _require(values.size == terms and values[-1] > 1e-12 * values[0], terms)

    def fit(noise: Noise) -> tuple[Floats, Floats, Floats]:
        along = left.T @ linear.observe(noise).T
        estimate = right.T @ (along / values[:, None])
        error = np.sum((gauge.rows @ estimate - gauge.truth[:, None]) ** 2, axis=0)
        image_error = np.sum((left @ along - linear.signal[:, None]) ** 2, axis=0)
        return estimate, error + gauge.rest, image_error + linear.rest

    return linear.width, fit


def _require(determined: object, terms: int) -> None:
    if not determined:
        raise LimitError(f"the data do not determine {terms:,} terms; use fewer, or a larger n")


@dataclass
class _PointEstimate(Estimate):
    space: Hierarchy
    coefficients: Floats
    error: Floats
    prediction_error: Floats

    def metrics(self, level: float) -> dict[str, Floats]:
        return {"error": np.sqrt(self.error), "prediction_error": np.sqrt(self.prediction_error)}

    def function(self) -> Expanded:
        return Expanded(self.space, [_Point(self.coefficients[:, 0])], certain(np.nan))


class _Point(Piece):
    def __init__(self, mean: Floats) -> None:
        self.mean = mean

    def variance(self, rows: Floats) -> Floats:
        return np.zeros(len(rows))

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        return np.tile(self.mean, (count, 1))

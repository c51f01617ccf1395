"""The posterior under a Gaussian prior on the first K coefficients of any basis."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.balls.forms import Form
from invstore.engine.dense.factors import Factors
from invstore.engine.dense.problem import Problem
from invstore.engine.exact import Component, Normal
from invstore.engine.hierarchy import Fixed
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded, GaussianPiece, certain


class DenseConjugate(Component):
    def __init__(self, problem: Problem, prior: Fixed, factors: Factors) -> None:
        self.problem, self.prior, self.factors = problem, prior, factors
        self.width, self.balls = problem.width, {}
        self.tail, seen = problem.gauge.tail(prior.variances), factors.seen
        self.spread = float(np.einsum("rc,rc->c", seen, seen) @ factors.sds**2) + self.tail

    def posterior(self, noise: Noise) -> _Normal:
        return _Normal(self, self.problem.standardised(noise))

    def around(self, offsets: Floats, rest: float = 0.0) -> Form:
        along = np.square(self._principal[1].T @ offsets)
        across = np.einsum("cs,cs->s", offsets, offsets) - along.sum(axis=0)
        squares = np.vstack([along, across.clip(min=0), np.full(across.shape, rest)])
        return replace(self.central, squares=squares)

    @cached_property
    def central(self) -> Form:  # type: ignore[override]
        """A row for each principal axis, one for all other directions, and one for later terms."""
        variances, rows = self._principal[0], len(self.factors.seen)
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
        root = self.factors.seen * self.factors.sds
        if len(root) > root.shape[1]:
            axes, sds, _ = np.linalg.svd(root, full_matrices=False)
            return sds**2, axes
        variances, axes = np.linalg.eigh(root @ root.T)
        return variances.clip(min=0), axes


@dataclass
class _Normal(Normal):
    inference: DenseConjugate
    data: Floats

    def __post_init__(self) -> None:
        member, linear = self.inference, self.inference.problem.linear
        left, _, seen, shares, sds, _ = member.factors
        self._mean = shares[:, None] * (left.T @ self.data)
        self._miss = seen @ (sds[:, None] * self._mean) - member.problem.gauge.truth[:, None]
        fitted = left @ (linear.noise_sd * shares[:, None] * self._mean)
        self._image_miss = fitted - linear.signal[:, None]
        self.error = np.sum(self._miss**2, axis=0) + member.problem.gauge.rest
        self.prediction_error = np.sum(self._image_miss**2, axis=0) + linear.rest
        self.spread = np.full(self.error.shape, member.spread)

    def to_truth(self) -> Form:
        return self.inference.around(self._miss, self.inference.problem.gauge.rest)

    def misses(self) -> tuple[Floats, Floats]:
        return self._miss, self._image_miss

    def function(self) -> Expanded:
        prior, factors, mean = self.inference.prior, self.inference.factors, self._mean[:, 0]
        piece = _Rooted(prior, root := factors.right * factors.sds, root @ mean)
        return Expanded(prior, [piece], certain(float(mean @ mean) / 2 - factors.cost))


class _Rooted(GaussianPiece):
    """Correlated first terms, and then more that the data leave at their prior."""

    def __init__(self, prior: Fixed, root: Floats, mean: Floats, terms: int = 0) -> None:
        self.prior, self.informed = prior, -(-mean.size // 4)
        terms = terms or max(2**11, 2 * mean.size)
        self._root = root[:, np.argsort(-np.vecdot(root.T, root.T), stable=True)]
        self._later = np.trim_zeros(prior.scales(np.arange(mean.size + 1.0, terms + 1)), "b")
        self.mean = np.pad(mean, (0, self._later.size))

    def rooted(self, z: Floats) -> Floats:
        first, later = np.split(z, [len(self._root)])
        return np.concatenate([self._root @ first, self._later[:, None] * later])

    def variance(self, rows: Floats) -> Floats:
        first, later = np.split(rows, [len(self._root)], axis=1)
        return np.asarray(np.sum((first @ self._root) ** 2, axis=1) + later**2 @ self._later**2)

    def on(self, terms: int) -> _Rooted:
        return _Rooted(self.prior, self._root, self.mean[: len(self._root)], terms)

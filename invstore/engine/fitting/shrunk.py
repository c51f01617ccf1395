"""The posterior of a fit under a Gaussian prior, with its hyperparameters summed out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from invstore.engine.arrays import Floats, chunks
from invstore.engine.fitting.shrinkage import Shrinkage
from invstore.engine.functions import Hyperposterior, Marginals, RandomFunction, View


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The Gaussian components that share their scales. Each array has an entry for each."""

    shrinkage: Shrinkage
    ratios: Floats
    sigmas: Floats
    log_joint: Floats
    values: dict[str, Floats]  # Of the hyperparameters, other than σ.
    tail: float = 0.0  # The sum of the squared scales of the terms past the regressors.

    @property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self.log_joint))

    def above(self, least: float) -> "Shape":
        """Only the components whose `log_joint` is at least this."""
        kept = self.log_joint >= least
        return replace(
            self,
            ratios=self.ratios[kept],
            sigmas=self.sigmas[kept],
            log_joint=self.log_joint[kept],
            values={name: values[kept] for name, values in self.values.items()},
        )

    @property
    def rough(self) -> Floats:
        """The variance of those later terms."""
        return (self.ratios * self.sigmas) ** 2 * self.tail


class Shrunk(RandomFunction):
    def __init__(self, shapes: Sequence[Shape], log_evidence: float) -> None:
        reduced = shapes[0].shrinkage.reduced
        self._shapes, self.regressors = shapes, reduced.regressors
        self._starts = np.cumsum([shape.ratios.size for shape in shapes])[:-1]
        joint = np.concatenate([shape.log_joint for shape in shapes])
        weights = np.exp(joint - joint.max())
        values = {key: np.concatenate([s.values[key] for s in shapes]) for key in shapes[0].values}
        if not reduced.data.known:
            values["sigma"] = np.concatenate([shape.sigmas for shape in shapes])
        self.hyperposterior = Hyperposterior(values, weights / weights.sum(), log_evidence)

    def mean(self, view: View) -> Floats:
        shares = zip(
            self._shapes, np.split(self.hyperposterior.probabilities, self._starts), strict=True
        )
        mean = sum(w.sum() * shape.shrinkage.mean(shape.ratios, w / w.sum()) for shape, w in shares)
        return np.concatenate([self.regressors(part) @ mean for part in self._parts(view)])

    def marginals(self, view: View) -> Marginals:
        rows, roughness = self.regressors(view), self._roughness(view)
        means, variances = [], []
        for shape in self._shapes:
            mean, variance = shape.shrinkage.moments(rows, shape.ratios)
            means.append(mean)
            variances.append(
                shape.sigmas[:, None] ** 2 * variance + np.outer(shape.rough, roughness)
            )
        return Marginals(self.hyperposterior.probabilities, np.vstack(means), np.vstack(variances))

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        batches = chunks(count, self.regressors.width, 2**24)
        return np.vstack([self._draws(view, part.stop - part.start, rng) for part in batches])

    def _draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        probabilities = self.hyperposterior.probabilities
        drawn = rng.choice(probabilities.size, count, p=probabilities)
        coefficients, rough = np.empty((count, self.regressors.width)), np.empty(count)
        for shape, start in zip(self._shapes, [0, *self._starts], strict=True):
            own = (start <= drawn) & (drawn < start + shape.ratios.size)
            chosen = drawn[own] - start
            coefficients[own] = shape.shrinkage.draws(
                shape.ratios[chosen], shape.sigmas[chosen], rng
            )
            rough[own] = shape.rough[chosen]
        values = []
        for part in self._parts(view):
            sds = np.sqrt(np.outer(rough, self._roughness(part)))
            values.append(coefficients @ self.regressors(part).T + sds * rng.normal(size=sds.shape))
        return np.hstack(values)

    def _roughness(self, view: View) -> Floats:
        has_tail = any(shape.tail for shape in self._shapes)
        return self.regressors.roughness(view) if has_tail else np.zeros(len(view.x))

    def _parts(self, view: View) -> Iterator[View]:
        return (
            view._replace(x=view.x[i]) for i in chunks(len(view.x), self.regressors.width, 2**20)
        )

"""The posterior of a fit under a Gaussian prior, with its hyperparameters summed out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, chunks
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
    sds: RankFunction | None = None  # The scales of all terms, if they go on past the regressors.

    @property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self.log_joint))

    def above(self, least: float) -> Shape:
        """Only the components whose `log_joint` is at least this."""
        kept = self.log_joint >= least
        return replace(
            self,
            ratios=self.ratios[kept],
            sigmas=self.sigmas[kept],
            log_joint=self.log_joint[kept],
            values={name: values[kept] for name, values in self.values.items()},
        )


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
        return np.concatenate(
            [np.matmul(self.regressors(part), mean) for part in self._parts(view)]
        )

    def marginals(self, view: View) -> Marginals:
        rows, means, variances = self.regressors(view), [], []
        for shape, rough in zip(self._shapes, self._roughness(view), strict=True):
            mean, variance = shape.shrinkage.moments(rows, shape.ratios)
            means.append(mean)
            variances.append(
                shape.sigmas[:, None] ** 2 * (variance + np.outer(shape.ratios**2, rough))
            )
        return Marginals(self.hyperposterior.probabilities, np.vstack(means), np.vstack(variances))

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        batches = chunks(count, self.regressors.width, 2**24)
        return np.vstack([self._draws(view, part.stop - part.start, rng) for part in batches])

    def _draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        probabilities = self.hyperposterior.probabilities
        drawn = rng.choice(probabilities.size, count, p=probabilities)
        places = np.searchsorted(self._starts, drawn, side="right")
        coefficients, sizes = np.empty((count, self.regressors.width)), np.empty((count, 1))
        for place in np.unique(places).tolist():
            shape, own = self._shapes[place], places == place
            chosen = drawn[own] - [0, *self._starts][place]
            ratios, sigmas = shape.ratios[chosen], shape.sigmas[chosen]
            coefficients[own] = shape.shrinkage.draws(ratios, sigmas, rng)
            sizes[own, 0] = ratios * sigmas
        values = []
        for part in self._parts(view):
            sds = sizes * np.sqrt(self._roughness(part))[places]
            values.append(coefficients @ self.regressors(part).T + sds * rng.normal(size=sds.shape))
        return np.hstack(values)

    def _roughness(self, view: View) -> Floats:
        """The variance of the later terms at rσ = 1, as (shape, point)."""
        if sds := [shape.sds for shape in self._shapes if shape.sds]:
            return np.array(list(map(self.regressors.roughness(view), sds)))
        return np.zeros((len(self._shapes), len(view.x)))

    def _parts(self, view: View) -> Iterator[View]:
        return (
            view._replace(x=view.x[i]) for i in chunks(len(view.x), self.regressors.width, 2**20)
        )

"""The posterior of the noise level and of a factor on the scale, under one Gaussian prior."""

import math
from functools import partial

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, Ranks
from invstore.engine.fitting.lattices import NEGLIGIBLE, zoom
from invstore.engine.fitting.scales import SPAN, log_scale_density
from invstore.engine.fitting.shrinkage import Reduced, Shrinkage
from invstore.engine.fitting.shrunk import Shape
from invstore.engine.fitting.task import Task
from invstore.engine.hierarchy import Fixed

_LOG_SIZES = np.arange(-15, 45, 0.05)  # Of the signal over σ. The evidence is interpolated there.
_MOST_LOG_SIGMA = 5  # y is of order 1.


class Weigher:
    """Priors that follow each other and differ by a factor share their decomposition."""

    def __init__(self, task: Task, reduced: Reduced, free: bool) -> None:
        """A scale that is `free` gets the factor."""
        self._task, self._reduced, self._free = task, reduced, free
        self._last: _Evidence | None = None

    def __call__(self, prior: Fixed) -> Shape:
        [size] = prior.scales(np.ones(1))

        def sds(k: Ranks) -> Floats:
            return np.asarray(prior.scales(k) / size)

        scales = self._reduced.regressors.scales(sds)
        if not (self._last and np.allclose(self._last.shrinkage.scales, scales, 1e-9, 0)):
            self._last = _Evidence(Shrinkage(self._reduced, scales, quick=True))
        shape = self._shape(self._last, size, sds)
        if (
            shape.above(float(shape.log_joint.max()) - NEGLIGIBLE).ratios.max()
            <= shape.shrinkage.most
        ):
            return shape
        self._last = _Evidence(Shrinkage(self._reduced, scales, quick=False))
        return self._shape(self._last, size, sds)

    def _shape(self, evidence: _Evidence, size: float, sds: RankFunction) -> Shape:
        def given(factors: Floats) -> tuple[Floats, Floats]:
            """Values of log σ and their log masses, with a row for each logarithm of a factor."""
            at = partial(evidence, math.log(size) + factors[:, None])
            if self._task.data.known:
                return (known := np.zeros((factors.size, 1))), at(known)
            return zoom(at, (math.log(self._task.least_sigma), _MOST_LOG_SIGMA))

        def log_density(factors: Floats) -> Floats:
            marginal = np.logaddexp.reduce(given(factors)[1], axis=1)
            return log_scale_density(factors) + marginal

        factors: Floats = np.zeros(1)
        masses: Floats = np.zeros(1)
        if self._free:
            factors = zoom(log_density, SPAN)[0]
            masses = log_scale_density(factors) + math.log(factors[1] - factors[0])
        log_sigmas, joint = given(factors)
        factors = np.exp(factors).repeat(joint.shape[1])
        sigmas = np.exp(log_sigmas).ravel()
        return Shape(
            shrinkage=evidence.shrinkage,
            ratios=size * factors / sigmas,
            sigmas=sigmas,
            log_joint=(joint + masses[:, None]).ravel(),
            values={"scale": factors} if self._free else {},
            sds=sds,
        )


class _Evidence:
    """Its logarithm, from those of a factor on the scales and of σ."""

    def __init__(self, shrinkage: Shrinkage) -> None:
        from scipy.interpolate import CubicSpline

        self.shrinkage = shrinkage
        squares, volume = shrinkage.fit(np.exp(_LOG_SIZES) / shrinkage.size)
        self._fit = CubicSpline(_LOG_SIZES, np.column_stack([np.log(squares + 1e-300), volume]))

    def __call__(self, log_factor: Floats, log_sigma: Floats) -> Floats:
        sizes = math.log(self.shrinkage.size) + log_factor - log_sigma
        log_squares, volume = np.moveaxis(self._fit(sizes.clip(*_LOG_SIZES[[0, -1]])), -1, 0)
        fit = self.shrinkage.reduced.freedom * log_sigma + np.exp(log_squares - 2 * log_sigma) / 2
        return np.asarray(volume - fit)

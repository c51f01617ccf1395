"""The posterior of the noise level and of a factor on the scale, under one Gaussian prior."""

import math
from functools import partial

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.fitting.lattices import zoom
from invstore.engine.fitting.scales import SPAN, log_scale_density
from invstore.engine.fitting.shrinkage import Reduced, Shrinkage
from invstore.engine.fitting.shrunk import Shape
from invstore.engine.fitting.task import Task
from invstore.engine.hierarchy import Fixed

_LOG_SIZES = np.arange(-15, 45, 0.05)  # Of the signal over σ. The evidence is interpolated there.
_MOST_LOG_SIGMA = 5  # y is of order 1.


class Weigher:
    """Priors that follow each other and differ by a factor share their decomposition."""

    def __init__(self, task: Task, reduced: Reduced, free: bool, quick: bool) -> None:
        """If the scale is `free` it gets a factor. `quick` is as for `Shrinkage`."""
        self._task, self._reduced, self._free, self._quick = task, reduced, free, quick
        self._shrinkage: Shrinkage | None = None

    def __call__(self, prior: Fixed) -> Shape:
        regressors, [size] = self._reduced.regressors, prior.scales(np.ones(1))
        tail = prior.tail(regressors.terms) / size**2
        scales = prior.scales(1.0 * first(regressors.terms)) / size
        scales = np.append(scales, np.full(self._reduced.matrix.shape[1] - scales.size, tail**0.5))
        shrinkage = self._decomposed(scales)
        given = partial(self._noise_levels, math.log(size * shrinkage.size))

        def log_density(factors: Floats) -> Floats:
            evidence: Floats = np.logaddexp.reduce(given(factors)[1], axis=1)
            return log_scale_density(factors) + evidence

        factors: Floats = np.zeros(1)
        masses: Floats = np.zeros(1)
        if self._free:
            factors = zoom(log_density, SPAN)[0]
            masses = log_scale_density(factors) + math.log(factors[1] - factors[0])
        log_sigmas, joint = given(factors)
        factors = np.exp(factors).repeat(joint.shape[1])
        sigmas = np.exp(log_sigmas).ravel()
        return Shape(
            shrinkage=shrinkage,
            ratios=size * factors / sigmas,
            sigmas=sigmas,
            log_joint=(joint + masses[:, None]).ravel(),
            values={"scale": factors} if self._free else {},
            tail=tail,
        )

    def _decomposed(self, scales: Floats) -> Shrinkage:
        from scipy.interpolate import CubicSpline

        last = self._shrinkage
        if last is None or not np.allclose(last.scales, scales, rtol=1e-9, atol=0):
            self._shrinkage = last = Shrinkage(self._reduced, scales, self._quick)
            squares, volume = last.fit(np.exp(_LOG_SIZES) / last.size)
            self._fit = CubicSpline(_LOG_SIZES, np.column_stack([np.log(squares + 1e-300), volume]))
        return last

    def _noise_levels(self, log_size: float, factors: Floats) -> tuple[Floats, Floats]:
        """Values of log σ and their log masses, with a row for each logarithm of a factor."""

        def log_evidence(log_sigma: Floats) -> Floats:
            sizes = (log_size + factors[:, None] - log_sigma).clip(*_LOG_SIZES[[0, -1]])
            log_squares, volume = np.moveaxis(self._fit(sizes), -1, 0)
            fit = self._reduced.freedom * log_sigma + np.exp(log_squares - 2 * log_sigma) / 2
            return np.asarray(volume - fit)

        if self._task.data.known:
            return (known := np.zeros((factors.size, 1))), log_evidence(known)
        return zoom(log_evidence, (math.log(self._task.least_sigma), _MOST_LOG_SIGMA))

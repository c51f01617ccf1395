"""Inference by the sampler, one seed at a time."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.data import Data
from invstore.engine.drawn import Drawn, Ruler
from invstore.engine.functions import RandomFunction
from invstore.engine.hierarchy import Hierarchy
from invstore.engine.noise import Noise, stream
from invstore.engine.norms import Norm
from invstore.engine.posterior import Inference
from invstore.engine.sampling.chains import covering
from invstore.engine.sampling.pooled import PooledSeries
from invstore.engine.sampling.ruler import GaugeRuler
from invstore.engine.sampling.states import find_target
from invstore.engine.sampling.terms import Source


class Observation(Source):
    """One seed's data in a basis: what the sampler reads, and what becomes of its draws."""

    data: Data

    @abstractmethod
    def variables(self, series: PooledSeries, function: RandomFunction) -> dict[str, Floats]:
        """Those of the dataset that the model defines, such as the prediction error."""

    def function(self, series: PooledSeries) -> RandomFunction:
        """What the model estimates, given the series that the prior is on."""
        return series

    def ruler(
        self, series: PooledSeries, function: RandomFunction, norm: Norm, rng: np.random.Generator
    ) -> Ruler:
        if not norm.is_quadratic:
            return norm.ruler(function, self.data, rng)
        return GaugeRuler(series, norm.gauge(self.data, series.basis, series.terms), rng)


class Sampling(Inference):
    """The terms follow each seed's data, and so does the noise that is read."""

    width, batch = 0, 1

    def __init__(
        self, prior: Hierarchy, observe: Callable[[Noise], Observation], norm: Norm
    ) -> None:
        self._prior, self._observe, self._norm = prior, observe, norm

    def posterior(self, noise: Noise) -> Drawn:
        [seed], observation = noise.seeds.tolist(), self._observe(noise)
        find = partial(find_target, self._prior, observation)
        series = PooledSeries(covering(find, stream(noise.key, seed, "chain")))
        function, rng = observation.function(series), stream(noise.key, seed, "draws")
        return Drawn(
            function,
            lambda: observation.ruler(series, function, self._norm, rng),
            lambda: observation.variables(series, function) | series.extras(),
        )

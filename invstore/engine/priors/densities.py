"""Priors on a density itself: Dirichlet weights on bins, or on kernels."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from invstore.engine.arrays import Floats
from invstore.engine.counts.density import DensityData
from invstore.engine.counts.histogram import Histograms, fixed_bins, random_bins
from invstore.engine.counts.kernels import PooledKernels, kernel_target
from invstore.engine.counts.log_density import density_variables
from invstore.engine.data import Data
from invstore.engine.drawn import Drawn
from invstore.engine.functions import RandomFunction
from invstore.engine.noise import Noise, stream
from invstore.engine.norms import Norm
from invstore.engine.posterior import DISTANCES, Inference
from invstore.engine.priors.prior import Prior
from invstore.engine.priors.series import Count, count_or
from invstore.engine.sampling.chains import covering
from invstore.errors import InputError

if TYPE_CHECKING:
    from invstore.engine.setting import Setting


class Dirichlet(Prior):
    """A mixture of fixed densities, whose weights have a symmetric Dirichlet law."""

    @abstractmethod
    def function(self, data: DensityData, rng: np.random.Generator) -> RandomFunction:
        """The posterior. A Markov chain takes its randomness from `rng`."""

    def infer(self, data: Data, norm: Norm) -> Inference:
        if not isinstance(data, DensityData):
            raise InputError(f"{self.kind} is a prior on densities, and needs the model density")
        return _OnDensity(self, data, norm)

    def unmet(self, setting: Setting) -> str | None:
        if setting.model.estimates_density:
            return None
        return f"{self.kind} is a prior on densities, and the model {setting.model.kind} has none"


class Histogram(Dirichlet):
    """A density that is constant on J equal bins, whose masses are Dirichlet."""

    kind = "histogram"
    random_streams = ("standard_gamma",)

    bins: Annotated[Count | Literal["random", "optimal"], count_or("random", "optimal")] = Field(
        "random", description="J: a number, a random power of two, or n^(1/(2·min(β, 1)+1))."
    )
    penalty: float = Field(1.0, ge=1e-3, le=1e3, description="A random J has p ∝ exp(−penalty·J).")
    concentration: float = Field(1.0, ge=1e-3, le=1e6, description="Each Dirichlet parameter.")

    def variables(self, setting: Setting) -> tuple[str, ...]:
        return (*DISTANCES, "posterior_terms") if self.bins == "random" else DISTANCES

    def function(self, data: DensityData, rng: np.random.Generator) -> Histograms:
        if self.bins == "random":
            return random_bins(data, self.penalty, self.concentration)
        if self.bins != "optimal":
            return fixed_bins(data, self.bins, self.concentration)
        # Without a truth, the order for the smoothest densities that a histogram can follow.
        terms = data.operator.optimal_terms(data.n, float(np.fmin(data.beta, 1)))
        return fixed_bins(data, round(terms), self.concentration)


class KernelMixture(Dirichlet):
    """Dirichlet weights on m evenly spaced normal kernels of bandwidth 0.8/m, with a random m.

    The kernels are reflected at 0 and 1. m is a rounded power of 2^¼, at most 4√n.
    """

    kind = "kernel_mixture"

    penalty: float = Field(1.0, ge=1e-3, le=1e3, description="p(m) ∝ exp(−penalty·m).")
    concentration: float = Field(1.0, ge=0.25, le=1e3, description="Each Dirichlet parameter.")

    def variables(self, setting: Setting) -> tuple[str, ...]:
        return (*DISTANCES, "posterior_terms")

    def needs_chain(self, setting: Setting) -> bool:
        return True

    def function(self, data: DensityData, rng: np.random.Generator) -> PooledKernels:
        find = partial(kernel_target, data, self.penalty, self.concentration)
        return PooledKernels(covering(find, rng))


@dataclass
class _OnDensity(Inference):
    width, batch = 0, 1

    prior: Dirichlet
    data: DensityData
    norm: Norm

    def posterior(self, noise: Noise) -> Drawn:
        [seed] = noise.seeds.tolist()
        function = self.prior.function(self.data, stream(noise.key, seed, "chain"))

        def others() -> dict[str, Floats]:
            return density_variables(function, self.data) | function.extras()

        rng = stream(noise.key, seed, "draws")
        return Drawn(function, lambda: self.norm.ruler(function, self.data, rng), others)

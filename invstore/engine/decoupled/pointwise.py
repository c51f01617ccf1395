"""The posterior of f at one point, under a Gaussian prior on decoupled data.

It is one normal law, a sum over the classes. A class whose members have the values u at the point,
the loadings a and the prior variances λ adds C·U/S to the mean and P − C²/S to the variance, where
P = Σ λu², C = Σ λau, and S is the prior variance of its datum U.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.balls.forms import Form
from invstore.engine.decoupled.conjugate import Conjugate
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.decoupled.truncation import Truncation
from invstore.engine.exact import Component, Normal
from invstore.engine.gauges import Probe, continued
from invstore.engine.hierarchy import Fixed
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded
from invstore.errors import LimitError

_MOST_TERMS = 2**22
_TOLERANCE = 3e-4  # On what the last half of the terms changes, in posterior sds.


class _Moments(NamedTuple):
    mean: float  # Without the noise.
    sd: float
    slopes: Floats  # Of the mean, in the noise of each class.


class Pointwise(Component):
    def __init__(
        self, probe: Probe, data: Decoupled, fixed: Fixed, truncation: Truncation | None = None
    ) -> None:
        self.whole, self.balls = Conjugate(data, fixed, truncation), {}
        n = data.aliasing.classes
        # The noise enters a value linearly, so more of it matters than to a sum of squares.
        self.width = min(n, 4 * self.whole.width)
        terms = max(1024, self.width, 2 * n if n <= 2**15 else 0)
        coarse, fine = (_moments(probe, data, fixed, size) for size in (terms // 2, terms))
        while max(abs(fine.mean - coarse.mean), abs(fine.sd - coarse.sd)) > _TOLERANCE * fine.sd:
            if (terms := 2 * terms) > _MOST_TERMS:
                raise LimitError(
                    f"more than {_MOST_TERMS:,} terms matter at this point; use a smoother prior "
                    "or a smaller n"
                )
            coarse, fine = fine, _moments(probe, data, fixed, terms)
        self.bias, self.slopes = fine.mean - probe.truth, fine.slopes[: self.width]
        variance = np.array([fine.sd**2])
        self.central = Form(variance, variance, np.zeros((1, 1)))

    def posterior(self, noise: Noise) -> _Normal:
        miss = self.bias + noise.values[:, : self.width] @ self.slopes
        return _Normal(self, self.whole.posterior(noise), miss[None])

    def around(self, offsets: Floats) -> Form:
        return replace(self.central, squares=offsets**2)


def _moments(probe: Probe, data: Decoupled, prior: Fixed, terms: int) -> _Moments:
    j = first(min(terms, data.aliasing.classes))
    bands = math.ceil(terms / j.size)
    ranks, weights = data.aliasing.members(j, bands)
    values, k = prior.basis.values(probe.x, first(ranks.size))[0], 1.0 * ranks
    u, a, variances = values[ranks - 1], weights * data.singular_values(k), prior.variances(k)
    p, c, q = (np.sum(variances * product, axis=1) for product in (u * u, a * u, a * a))
    noise = data.noise_sd**2 + data.aliased_power(j, bands, prior.variances, 1)
    # P − C²/S, arranged so that nothing cancels for a class of one member.
    left = (p * noise + (p * q - c * c).clip(min=0) * (bands > 1)) / (noise + q)
    later = continued(values**2, values.size, 0)(prior.variances)
    gain = c / (noise + q)
    return _Moments(
        float(gain @ data.signal(j)), math.sqrt(left.sum() + later), data.noise_sd * gain
    )


@dataclass
class _Normal(Normal):
    inference: Pointwise
    whole: Normal
    miss: Floats

    def __post_init__(self) -> None:
        self.error, self.prediction_error = self.miss[0] ** 2, self.whole.prediction_error
        self.spread = np.full(self.error.shape, self.inference.central.variances[0])

    def to_truth(self) -> Form:
        return self.inference.around(self.miss)

    def misses(self) -> tuple[Floats, Floats]:
        return self.miss, self.whole.misses()[1]

    def function(self) -> Expanded:
        return self.whole.function()

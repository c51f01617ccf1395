"""The conjugate update of a Gaussian prior on decoupled data, class by class.

A class has members with prior variances λ, true values f and loadings a = wκ. Its datum
U = a·f + εZ has the prior variance S = ε² + Σ a²λ, so the posterior mean is λaU/S and the
posterior covariance is diag(λ) − (λa)(λa)ᵀ/S.
"""

from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, Ints, RankFunction
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.noise import Noise


class Affine(NamedTuple):
    """offset + slope·Z, in the noise Z of each class."""

    offset: Floats
    slope: Floats


class Quadratic(NamedTuple):
    """constant + linear·Z + square·Z², in the noise Z of each class."""

    constant: Floats
    linear: Floats
    square: Floats

    @classmethod
    def squared(cls, offset: Floats, slope: Floats) -> Quadratic:
        """(offset + slope·Z)²."""
        return cls(offset * offset, 2 * offset * slope, slope * slope)

    def summed(self, noise: Noise) -> Floats:
        """Each row's sum over its classes, as (row, seed). The constant is summed already."""
        classes = self.linear.shape[1]
        sums: Floats = self.constant + self.linear @ noise.values[:, :classes].T
        sums += self.square @ noise.squares[:, :classes].T
        return sums


class Update(NamedTuple):
    """The posterior of each class along its principal axes, as (class, axis).

    There is an axis for each member in the first bands. The later members are so many and so
    small that only their totals count; those are given less what the prior alone would leave.
    """

    variances: Floats
    axes: Floats  # As (class, member, axis).
    miss: Quadratic  # (posterior mean − truth)²
    member_miss: Affine  # Posterior mean − truth, as (class, member).
    far_variance: Floats
    far_miss: Quadratic
    image_miss: Affine  # a·(posterior mean − truth), over all members


def update(data: Decoupled, prior: RankFunction, j: Ints, bands: int) -> Update:
    """The posterior of the classes j under independent N(0, prior(k)) coefficients."""
    ranks, weights = data.aliasing.members(j, bands)
    k = ranks.astype(float)
    loading, variance, truth = weights * data.singular_values(k), prior(k), data.truth(k)
    eps = data.noise_sd

    largest = float(prior(np.array([bands * data.aliasing.classes + 1.0]))[0])
    far_signal = data.aliased_signal(j, bands, np.ones_like, 1)
    far_power = data.aliased_power(j, bands, prior, 1)
    far_cross = data.aliased_signal(j, bands, prior, largest)
    far_gain = data.aliased_power(j, bands, lambda k: prior(k) ** 2, largest)

    signals, powers = loading * truth, loading**2 * variance
    signal, power = signals.sum(axis=1) + far_signal, powers.sum(axis=1) + far_power
    total = eps**2 + power
    gain = variance * loading / total[:, None]
    # Sums over the other members: subtracting a member from the total would cancel when n is large.
    others = 1 - np.eye(k.shape[1])
    unexplained = ((eps**2 + far_power)[:, None] + powers @ others) / total[:, None]
    bias = gain * (far_signal[:, None] + signals @ others) - truth * unexplained
    variances, axes = _principal_axes(variance * unexplained, gain, total)
    miss = Affine(bias, eps * gain)

    offset, slope = signal / total, eps / total
    return Update(
        variances=variances,
        axes=axes,
        miss=Quadratic.squared(*(np.einsum("cm,cma->ca", part, axes) for part in miss)),
        member_miss=miss,
        far_variance=-far_gain / total,
        far_miss=Quadratic(
            (far_gain * offset - 2 * far_cross) * offset,
            2 * (far_gain * offset - far_cross) * slope,
            far_gain * slope**2,
        ),
        image_miss=Affine(-(eps**2) * offset, power * slope),
    )


def _principal_axes(diagonal: Floats, gain: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of each class's covariance."""
    members = np.arange(diagonal.shape[1])
    if members.size == 1:
        return diagonal, np.ones((*diagonal.shape, 1))
    covariance = -total[:, None, None] * gain[:, :, None] * gain[:, None, :]
    covariance[:, members, members] = diagonal
    variances, axes = np.linalg.eigh(covariance)
    return variances.clip(min=0), axes

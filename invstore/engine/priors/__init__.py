"""Priors, and the estimator that they are measured against."""

from invstore.engine.part import Role
from invstore.engine.priors.densities import Histogram, KernelMixture
from invstore.engine.priors.gaussian import Gaussian, GaussianAdaptive, GaussianMixture
from invstore.engine.priors.prior import Prior
from invstore.engine.priors.series import Galerkin, Series

PRIORS = Role(
    Prior, [Gaussian, GaussianMixture, GaussianAdaptive, Series, Galerkin, Histogram, KernelMixture]
)

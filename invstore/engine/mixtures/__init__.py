"""Priors that are Gaussian given a hyperparameter, which quadrature removes."""

from invstore.engine.mixtures.empirical import Empirical
from invstore.engine.mixtures.family import Family
from invstore.engine.mixtures.hierarchical import Hierarchical


def mixture(family: Family) -> Empirical | Hierarchical:
    return Empirical(family) if family.prior.empirical else Hierarchical(family)

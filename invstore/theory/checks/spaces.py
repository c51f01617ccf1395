"""The spaces V_j in which a prior's draws lie."""

from functools import singledispatch

from invstore.engine.bases.basis import System
from invstore.engine.bases.named import Wavelet
from invstore.engine.operators import Operator
from invstore.engine.priors.densities import Histogram
from invstore.engine.priors.prior import Prior

UNKNOWN = "the prior has no basis, so its V_j is not known"


@singledispatch
def spanning(prior: Prior, operator: Operator) -> System | None:
    """The functions whose first j − 1 span V_j, if they are known."""
    return prior.system(operator)


@spanning.register
def _histogram(prior: Histogram, operator: Operator) -> System:
    """The first 2^l of Haar's wavelets span the histograms with 2^l bins."""
    return Wavelet(name="haar").on(operator)

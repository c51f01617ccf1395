"""The one place that chooses a method, from the kind of the data and of the prior."""

from invstore.engine.data import Data
from invstore.engine.decoupled.conjugate import Conjugate
from invstore.engine.hierarchy import Fixed, Hierarchy
from invstore.engine.norms import Norm
from invstore.engine.posterior import Inference


def infer(prior: Hierarchy, data: Data, norm: Norm) -> Inference:
    decoupled = data.decoupled(prior.basis)
    if decoupled and isinstance(prior, Fixed):
        return Conjugate(decoupled, prior.variances)
    raise NotImplementedError

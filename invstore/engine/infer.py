"""The one place that chooses a method, from the kind of the data and of the prior."""

from functools import partial

from invstore.engine.counts.data import Counts
from invstore.engine.data import Data
from invstore.engine.decoupled.conjugate import Conjugate
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.decoupled.evidence import family
from invstore.engine.decoupled.pointwise import Pointwise
from invstore.engine.dense.terms import dense
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy, Truncated
from invstore.engine.mixtures import mixture
from invstore.engine.norms import Norm
from invstore.engine.posterior import Inference
from invstore.engine.sampling.gaussian import gaussian
from invstore.engine.sampling.inference import Sampling
from invstore.engine.series.inference import SeriesInference, plausible_terms


def infer(prior: Hierarchy, data: Data, norm: Norm) -> Inference:
    if isinstance(data, Counts):
        return Sampling(prior, lambda _: data.observation(prior.basis), norm)
    decoupled, weights = data.decoupled(prior.basis), norm.weights(data)
    if decoupled and weights and (inference := _decoupled(prior, decoupled.weighted(weights))):
        return inference
    if decoupled and prior.law.is_gaussian and (probe := norm.probe(data)):
        match prior:
            case Fixed():
                return Pointwise(probe, decoupled, prior)
            case Continuous():
                return mixture(family(decoupled, prior, partial(Pointwise, probe)))
    if prior.law.is_gaussian:
        return dense(prior, data, norm)
    return Sampling(prior, gaussian(data, prior.basis), norm)


def _decoupled(prior: Hierarchy, data: Decoupled) -> Inference | None:
    match prior:
        case Truncated() if window := plausible_terms(data, prior):
            return SeriesInference(data, prior, window)
        case Fixed() if prior.law.is_gaussian:
            return Conjugate(data, prior)
        case Continuous() if prior.law.is_gaussian:
            return mixture(family(data, prior))
    return None

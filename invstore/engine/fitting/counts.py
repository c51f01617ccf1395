"""A prior on a user's sample or binary outcomes."""

from dataclasses import replace

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.counts.data import Counts
from invstore.engine.fitting.scales import with_free_scale
from invstore.engine.fitting.wide import Wide
from invstore.engine.functions import Marginals, RandomFunction, View
from invstore.engine.infer import infer
from invstore.engine.noise import Noise
from invstore.engine.norms import L2
from invstore.engine.priors.prior import Expansion, Prior


def counts_posterior(data: Counts, prior: Prior, *, wide: bool, free_scale: bool) -> RandomFunction:
    if isinstance(prior, Expansion):
        hierarchy = prior.hierarchy(data)
        hierarchy = replace(hierarchy, basis=Wide()) if wide else hierarchy
        inference = infer(with_free_scale(hierarchy) if free_scale else hierarchy, data, L2())
    else:
        inference = prior.infer(data, L2())
    return inference.posterior(Noise("fit", np.arange(1), 0)).function()


class Supported(RandomFunction):
    """A density, which is zero outside [0, 1]."""

    def __init__(self, inner: RandomFunction) -> None:
        self._inner, self.hyperposterior = inner, inner.hyperposterior

    def extras(self) -> dict[str, Floats]:
        return self._inner.extras()

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        inside = view.x.clip(0, 1)
        return np.asarray(self._inner.draws(View(inside), count, rng) * (inside == view.x))

    def marginals(self, view: View) -> Marginals:
        # Fewer than usual, since each draw is normalised on a fine mesh.
        return self.empirical(view, 5000)

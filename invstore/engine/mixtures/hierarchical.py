"""The posterior with the hyperparameter summed out: a finite mixture of Gaussians."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.balls.forms import Mixed
from invstore.engine.exact import Exact
from invstore.engine.functions import Hyperposterior
from invstore.engine.hierarchy import hyperparameter
from invstore.engine.mixtures.family import Family
from invstore.engine.mixtures.weights import probabilities
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded
from invstore.engine.posterior import Inference


class Hierarchical(Inference):
    def __init__(self, family: Family) -> None:
        self.family, self.width = family, family.width
        self.batch = max(1, min(Inference.batch, 2**17 // family.member_width))
        self.log_prior = family.prior.log_weights(family.thetas)

    def posterior(self, noise: Noise) -> Mixture:
        log_weights = self.log_prior[:, None] + self.family.log_evidence(noise)
        return Mixture(self, probabilities(log_weights, self.family.spreads), noise)


class Mixture(Exact):
    def __init__(self, inference: Hierarchical, weights: Floats, noise: Noise) -> None:
        family = inference.family
        self._used = np.flatnonzero(weights.any(axis=1))
        self._inference, self._weights = inference, weights[self._used]
        self._seeds = [np.flatnonzero(row) for row in self._weights]
        self._members = [
            family.member(theta).posterior(noise.of(seeds, family.member_width))
            for theta, seeds in zip(family.thetas[self._used], self._seeds, strict=True)
        ]
        misses, images = zip(*(member.misses() for member in self._members), strict=True)
        self._offsets = self._centred(misses)
        between, between_images = (
            self._mean([np.einsum("cs,cs->s", offset, offset) for offset in offsets])
            for offsets in (self._offsets, self._centred(images))
        )
        self.error = self._mean([member.error for member in self._members]) - between
        self.spread = self._mean([member.spread for member in self._members]) + between
        self.prediction_error = self._mean([m.prediction_error for m in self._members])
        self.prediction_error -= between_images

    def to_truth(self) -> Mixed:
        return Mixed([member.to_truth() for member in self._members], self._weights)

    def to_mean(self) -> Mixed:
        pairs = zip(self._members, self._offsets, strict=True)
        return Mixed([member.inference.around(offset) for member, offset in pairs], self._weights)

    def extras(self) -> dict[str, Floats]:
        return {self._inference.family.prior.variable: self._values @ self._weights}

    def function(self) -> Expanded:
        prior, present = self._inference.family.prior, np.flatnonzero(self._weights[:, 0])
        functions = [self._members[i].function() for i in present]
        weights = self._weights[present, 0]
        # Bayes's rule at the likeliest value gives the evidence of the mixture.
        best = int(weights.argmax())
        evidence = functions[best].hyperposterior.log_evidence - np.log(weights[best])
        evidence += self._inference.log_prior[self._used[present[best]]]
        law = Hyperposterior({hyperparameter(prior): self._values[present]}, weights, evidence)
        return replace(functions[best], pieces=[f.pieces[0] for f in functions], hyperposterior=law)

    @cached_property
    def _values(self) -> Floats:
        family = self._inference.family
        return family.prior.value(family.thetas[self._used])

    def _mean(self, values: Sequence[Floats]) -> Floats:
        """The posterior mean of arrays whose last axis holds each member's seeds."""
        total = np.zeros((self._weights.shape[1], *values[0].shape[:-1]))
        for weights, seeds, value in zip(self._weights, self._seeds, values, strict=True):
            total[seeds] += (weights[seeds] * value).T
        return total.T

    def _centred(self, values: tuple[Floats, ...]) -> list[Floats]:
        mean = self._mean(values).T
        return [value - mean[seeds].T for value, seeds in zip(values, self._seeds, strict=True)]

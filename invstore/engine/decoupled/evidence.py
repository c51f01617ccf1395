"""The evidence for Gaussian priors on decoupled data, and the mixtures that it weighs.

With r the ratio of a class's prior variance to the noise's and z = U/ε, the log evidence is
−½ Σ (z²/(1 + r) + log(1 + r)). Its textbook form, with z²r/(1 + r), adds numbers of size n.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.decoupled.conjugate import Conjugate
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.decoupled.truncation import Truncation, truncate, tuning_head
from invstore.engine.decoupled.update import Quadratic
from invstore.engine.exact import Component
from invstore.engine.hierarchy import Continuous, Fixed
from invstore.engine.mixtures.family import Family
from invstore.engine.mixtures.lattice import Survey, find_lattice
from invstore.engine.sequences.sums import tail_sum

type Builder = Callable[[Decoupled, Fixed, Truncation | None], Component]


class Evidence:
    """A quadratic in the noise of the first `head` classes. The others enter by expectation."""

    def __init__(self, data: Decoupled, prior: Continuous, head: int) -> None:
        self.data, self.prior, self.classes = data, prior, data.classes(head)
        self.signal = data.signal(self.classes.j) / data.noise_sd

    def survey(self, thetas: Floats) -> Survey:
        j, _, counts, truth_counts = self.classes
        r = self._ratios(thetas)
        shrunk = 1 / (1 + r)
        expected = shrunk @ (truth_counts * self.signal**2) + (np.log1p(r) - r * shrunk) @ counts
        sds = np.sqrt(np.abs(truth_counts * self.signal**2 + counts / 2))
        priors = [self.data.variances(self.prior.given(theta)) for theta in thetas]
        spreads = (shrunk * [variances(1.0 * j) for variances in priors]) @ counts
        if not self.data.aliasing.open_ended:
            spreads += [tail_sum(variances, self.data.aliasing.classes + 1) for variances in priors]
        return Survey(-expected / 2, shrunk * sds, spreads)

    def at(self, thetas: Floats) -> Quadratic:
        """The log evidence, with a row for each θ."""
        head = self.classes.head
        shrunk = 1 / (1 + self._ratios(thetas)[:, :head])
        constant = self.survey(thetas).expected + shrunk.sum(axis=1) / 2
        return Quadratic(constant[:, None], -shrunk * self.signal[:head], -shrunk / 2)

    def _ratios(self, thetas: Floats) -> Floats:
        priors = (self.data.variances(self.prior.given(theta)) for theta in thetas)
        powers = [self.data.power(self.classes.j, variances) for variances in priors]
        return np.array(powers) / self.data.noise_sd**2


def family(data: Decoupled, prior: Continuous, build: Builder = Conjugate) -> Family:
    survey = Evidence(data, prior, 0).survey
    thetas, weighty, spreads = find_lattice(
        prior, survey, lambda t: build(data, prior.given(t), None)
    )
    ends = [data.variances(prior.given(theta)) for theta in weighty[[0, -1]]]
    # One truncation for all members, so that their means are in the same coordinates.
    truncation = Truncation(
        *map(max, *(truncate(data, variances) for variances in ends), strict=True)
    )
    head = max(truncation.head, *(tuning_head(data, variances) for variances in ends))
    member = cache(lambda theta: build(data, prior.given(theta), truncation))
    member_width = member(weighty[0]).width
    return Family(
        prior=prior,
        thetas=thetas,
        spreads=spreads,
        log_evidence=Evidence(data, prior, head).at(thetas).summed,
        member=member,
        width=max(head, member_width),
        member_width=member_width,
    )

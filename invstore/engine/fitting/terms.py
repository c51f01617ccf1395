"""A study's inference on real data, with as many terms as the values at points need.

A study finds its terms from the truth and from a norm, and real data have neither.
"""

from dataclasses import dataclass, replace

import numpy as np

from invstore.engine.arrays import Floats, first, spread_out
from invstore.engine.bases.basis import System
from invstore.engine.data import Data, Linear
from invstore.engine.dense.problem import Problem
from invstore.engine.dense.terms import on_terms, within_limit
from invstore.engine.functions import RandomFunction, View
from invstore.engine.gauges import Gauge
from invstore.engine.hierarchy import Hierarchy, Truncated
from invstore.engine.infer import infer
from invstore.engine.noise import Noise
from invstore.engine.norms import Norm
from invstore.engine.observations import Scattered
from invstore.engine.operators import Operator
from invstore.engine.sequences.sums import tail_sum


@dataclass(frozen=True, kw_only=True)
class Measured(Scattered):
    terms: int  # So many make all the signal that the data show. What they leave is noise.

    def likelihood(self, basis: System, terms: int) -> Linear:
        linear = super().likelihood(basis, terms)
        return linear if terms < self.terms else replace(linear, rest=0)


class Probes(Norm):
    """The root mean square at a few points, which costs little however many terms there are."""

    kind = "probes"

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        x = _probes(data.operator)
        return Gauge(
            rows=basis.values(x, first(terms)) / np.sqrt(len(x)),
            truth=np.zeros(len(x)),
            rest=0,
            tail=lambda variances: tail_sum(variances, terms + 1),
            finite=True,
        )


def function(prior: Hierarchy, data: Measured) -> RandomFunction:
    """Exact on the data's number of terms if the coefficients are Gaussian, and else by a chain."""
    if not prior.law.is_gaussian or (isinstance(prior, Truncated) and prior.terms):
        inference = infer(prior, data, Probes())
    else:
        linear = data.likelihood(prior.basis, within_limit(data.terms))
        problem = Problem(linear, Probes().gauge(data, prior.basis, data.terms))
        inference = on_terms(prior, problem, Noise.silence(problem.width))(False)
    return inference.posterior(Noise.silence(inference.width)).function()


def enough_terms(prior: Hierarchy, data: Measured) -> int:
    """Doubles the data's terms until that hardly moves the mean and the sd at the probes.

    The move must be under 0.2% of the sd at 64 terms, and may be up to 10% from 256 on. A rough
    prior converges slowly, because its many fine terms stand in for a little of the noise.
    """

    def moments(terms: int) -> Floats:
        law = function(prior, replace(data, terms=terms)).marginals(View(_probes(data.operator)))
        return np.array(law.moments())

    terms, found = data.terms, moments(data.terms)
    while True:
        terms, before, found = 2 * terms, found, moments(2 * terms)
        if np.mean((found - before) ** 2) <= min(2e-3 * (terms / 64) ** 3, 0.1) ** 2 * np.mean(
            found[1] ** 2
        ):
            return terms


def _probes(operator: Operator) -> Floats:
    u = spread_out(0, 32, operator.dimension)
    return operator.domain.place(u if operator.dimension > 1 else u[:, 0])

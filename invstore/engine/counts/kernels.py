"""The posterior under Dirichlet weights on Gaussian kernels, by the one sampler.

The weights are exp(ξ_j)/Σ exp(ξ_j), where the exp(ξ_j) are independent Gamma variables.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.counts.density import DensityData
from invstore.engine.counts.panels import Condensed, Nodes, condense, panels_for
from invstore.engine.functions import View
from invstore.engine.laws import Law
from invstore.engine.memory import remembered
from invstore.engine.observations import Points
from invstore.engine.sampling.approximation import Approximation, approximate
from invstore.engine.sampling.chains import DRAWS_FOR_MEAN
from invstore.engine.sampling.pooled import Pooled
from invstore.engine.sampling.target import Target
from invstore.engine.sampling.terms import within_limit

# The bandwidth over the distance between centres. Equal weights are then flat to 7·10⁻⁶.
OVERLAP = 0.8


class LogGamma(Law):
    """The logarithm of a Gamma variable."""

    kind = "log_gamma"

    shape: float

    def log_density(self, x: Floats) -> Floats:
        excess = x - math.log(self.shape)
        return np.asarray(self.shape * (excess - np.expm1(excess.clip(max=600))))


def kernels(x: Floats, count: int) -> Floats:
    """Normal densities centred at (j − ½)/count and reflected at 0 and 1, with a row for each x."""
    values, reach = np.zeros((x.size, count)), 8
    places = np.minimum(x * count, count - 1).astype(int)
    for offset in range(-reach, reach + 1):
        j = (places + offset) % (2 * count)
        heights = np.exp(-(((x * count - places - offset - 0.5) / OVERLAP) ** 2) / 2)
        values[np.arange(x.size), np.minimum(j, 2 * count - 1 - j)] += heights
    return values * (count / (OVERLAP * math.sqrt(2 * math.pi)))


def _weights(xi: Floats) -> Floats:
    weights = np.exp(xi - xi.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


@dataclass(eq=False)
class Mixture(Condensed):
    """Σ log p(x_i), for a mixture p of so many kernels."""

    reach = 0  # Weights can change much where their mixture changes little.

    sample: Callable[[int], Nodes]  # On so many panels.

    def __post_init__(self) -> None:
        x, self._counts = self.sample(self.panels)
        self._n = self._counts.sum()
        # Relative to the sample's own density, or the sum of logarithms would be of size n.
        self._rows = kernels(x, self.terms) * (self._n / self._counts / x.size)[:, None]

    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        weights = _weights(f)
        density = self.at_nodes(weights)
        slope = weights * ((self._counts.astype(density.dtype) / density) @ self._rows - self._n)
        return np.log(density, out=density) @ self._counts, slope

    def information(self, f: Floats) -> Floats:
        weights = _weights(f)
        excess = self._rows * weights / (self._rows @ weights)[:, None] - weights
        root = excess * np.sqrt(self._counts)[:, None]
        # The weights' own curvature, where it is concave. Neither part sees a shift of all ξ.
        bends, centring = (-self._counts @ excess).clip(min=0), np.eye(f.size) - weights
        return np.asarray(root.T @ root + (centring.T * bends) @ centring)


def kernel_target(data: DensityData, penalty: float, concentration: float, margin: float) -> Target:
    """With p(m) ∝ exp(−penalty·m) on the nearest whole numbers to powers of 2^¼, up to 4√n."""
    law, most = LogGamma(shape=concentration), 4 * math.sqrt(data.n)
    ladder = np.unique(np.round(2 ** (np.arange(4 * math.log2(most) + 1e-9) / 4))).astype(int)
    sample = cache(lambda panels: condense(data.x, data.counts, np.linspace(0, 1, panels + 1)))
    top = 8
    while top < ladder[-1] and data.hides(top):
        top *= 2
    while True:
        counts = ladder[ladder <= top]
        # Evidences can be compared only on the same panels, which must resolve the ripple.
        panels = panels_for(data, 3 * within_limit(int(counts[-1])), data.operator.basis)
        found = [_fitted(Mixture(m, panels, sample), law) for m in counts.tolist()]
        scores = np.array([a.log_evidence[-1] for a in found]) - penalty * counts
        kept = np.flatnonzero(scores > scores.max() - margin)
        if top >= ladder[-1] or kept[-1] < counts.size - 3:
            states = np.arange(max(int(kept[0]) - 1, 0), min(kept[-1] + 2, counts.size))
            return replace(
                Target.of(*(found[i] for i in states)),
                log_prior=-penalty * counts[states],
                hyperparameters={"terms": 1.0 * counts[states]},
                borders=tuple(np.flatnonzero(~np.isin(states, kept))),
            )
        top *= 2


def _fitted(mixture: Mixture, law: LogGamma) -> Approximation:
    x, counts = mixture.sample(mixture.panels)
    weights = np.histogram(x, mixture.terms, (0, 1), weights=counts)[0] + law.shape
    start = np.log(weights * (law.shape / weights.mean()))
    return approximate(mixture, law, np.ones(mixture.terms), start)


class PooledKernels(Pooled):
    @property
    def resolution(self) -> int:
        return 32 * self.chains.target.size

    def values(self, view: View, states: Ints, f: Floats, rng: np.random.Generator) -> Floats:
        values, points = np.empty((len(f), view.x.size)), Points(view.x)
        for state in np.unique(states):
            own, count = np.flatnonzero(states == state), self.chains.target.terms[state]
            values[own] = _mixed(points, _weights(f[own, :count]))
        return values

    def mean(self, view: View) -> Floats:
        points = Points(view.x)
        return np.asarray(sum(_mixed(points, weights) for weights in self._mean_weights))

    @cached_property
    def _mean_weights(self) -> list[Floats]:
        """For each number of kernels, its probability times the mean of their weights."""
        terms = self.chains.target.terms
        count = round(DRAWS_FOR_MEAN / float(self.hyperposterior.probabilities @ terms))
        states, f = self.first(max(self.usual, count))
        return [_weights(f[states == i, :m]).sum(0) / len(f) for i, m in enumerate(terms)]


def _mixed(points: Points, weights: Floats) -> Floats:
    return np.asarray(weights @ _kernels_at(points, weights.shape[-1]))


@remembered
def _kernels_at(points: Points, count: int) -> Floats:
    return kernels(points.x, count).T.copy()

"""The default prior for regression: a flat plane, plus a Matérn process of unknown shape and size.

The order ν and the length ℓ of the process are uniform on a lattice. They, its amplitude, the
noise level and a flat offset are all integrated out.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.regressors import Regressors
from invstore.engine.fitting.shrinkage import Reduced, Shrinkage
from invstore.engine.fitting.shrunk import Shape, Shrunk
from invstore.engine.fitting.wide import Padded, needs_other_basis
from invstore.engine.functions import View
from invstore.engine.operators import Operator
from invstore.errors import InputError

ORDERS = np.array([1.5, 3, 8, 32])
LENGTHS = 2.0 ** np.arange(1, -11, -1)
MOST_WAVES = 2048
_NEGLIGIBLE = 9  # In the log posterior.

# The prior of the signal's size in units of σ: even in the logarithm from the least that data
# could show, and with a tail as 1/size once each observation has 30 times as much as noise.
_SIZES = np.exp(np.arange(0, 36, 0.25))
_STRONG = 30

type Node = tuple[int, int]  # Places in ORDERS and LENGTHS.


@dataclass(frozen=True)
class Matern:
    """The prior on any offset, a plane, and so many waves."""

    operator: Operator
    offset: bool
    waves: int

    @cached_property
    def regressors(self) -> Regressors:
        operator = self.operator
        system = Padded(operator.dimension) if needs_other_basis(operator) else operator.basis
        plane = int(np.sum(system.frequency(first(8)) == 0)) or 1
        return Regressors(operator, system, plane + self.waves, self.offset)

    @property
    def flat(self) -> int:
        """How many regressors have a flat prior."""
        return self.regressors.width - self.waves

    def lattice(self) -> list[Node]:
        """The nodes whose length the waves resolve."""
        lengths = np.count_nonzero(LENGTHS * self._frequencies[-1] >= 3)
        return list(itertools.product(range(ORDERS.size), range(lengths)))

    def scales(self, order: float, length: float) -> Floats:
        """The sds of the waves in a process whose variance is about 1."""
        squares = (length * self._frequencies) ** 2
        spectrum = (1 + squares / (2 * order)) ** -(order + self.operator.dimension / 2)
        return np.asarray(np.sqrt(spectrum / spectrum.sum()))

    @cached_property
    def _frequencies(self) -> Floats:
        """Of the waves, in radians."""
        return np.pi * self.regressors.system.frequency(first(self.regressors.terms))[-self.waves :]


class MaternPosterior(Shrunk):
    """With a given number of waves."""

    def __init__(self, data: Measurements, prior: Matern, starts: Iterable[Node]) -> None:
        self._data, self.waves = data, prior.waves
        reduced = Reduced(data, prior.regressors, prior.flat)
        nodes, self.rank = _explore(reduced, prior, starts), len(reduced.matrix)
        self.mode = max(nodes, key=lambda node: nodes[node].log_evidence)
        joint = np.array([sizes.log_joint for sizes in nodes.values()])
        least = joint.max() - _NEGLIGIBLE
        super().__init__(
            [sizes.shape(node, least) for node, sizes in nodes.items() if sizes.top > least],
            np.logaddexp.reduce(joint, axis=None) - math.log(ORDERS.size * LENGTHS.size),
        )

    @cached_property
    def pattern(self) -> float:
        """The correlation of neighbouring residuals, in standard errors."""
        return self._data.residual_correlation(self.mean(View(self._data.x, image=True)))


class _Sizes:
    """The posterior of the signal's size at one node. An unknown σ leaves it in closed form."""

    def __init__(self, shrinkage: Shrinkage) -> None:
        self.shrinkage, self.ratios = shrinkage, _SIZES / shrinkage.size
        data, half = shrinkage.reduced.data, shrinkage.reduced.freedom / 2
        self._squares, volume = shrinkage.fit(self.ratios)
        if data.known:
            fit = -self._squares / 2
        else:
            fit = math.lgamma(half) - math.log(2) - half * np.log(self._squares / 2)
        prior = 1 / np.hypot(1, _SIZES / (_STRONG * math.sqrt(data.n)))
        self.log_joint = np.log(prior / prior.sum()) + volume + fit
        self.top, self.log_evidence = self.log_joint.max(), np.logaddexp.reduce(self.log_joint)

    @classmethod
    def under(cls, reduced: Reduced, scales: Floats) -> _Sizes:
        sizes = cls(Shrinkage(reduced, scales, quick=True))
        if sizes.ratios[sizes.log_joint > sizes.log_evidence - 20].max() <= sizes.shrinkage.most:
            return sizes
        return cls(Shrinkage(reduced, scales, quick=False))

    def shape(self, node: Node, least: float) -> Shape:
        """A component for each size that matters, and for each node of σ's law given that."""
        kept, reduced = self.log_joint > least, self.shrinkage.reduced
        shares: Floats = np.ones(1)
        sigmas: Floats = np.ones(np.count_nonzero(kept))
        if not reduced.data.known:
            levels, shares = noise_levels(reduced.freedom)
            sigmas = np.sqrt(np.outer(self._squares[kept], levels)).ravel()
        ratios = self.ratios[kept].repeat(shares.size)
        return Shape(
            shrinkage=self.shrinkage,
            ratios=ratios,
            sigmas=sigmas,
            log_joint=np.add.outer(self.log_joint[kept], np.log(shares)).ravel(),
            values={
                "smoothness": np.full(ratios.size, ORDERS[node[0]]),
                "length": np.full(ratios.size, LENGTHS[node[1]]),
                "amplitude": ratios * sigmas,
            },
        )


def noise_levels(freedom: int) -> tuple[Floats, Floats]:
    """Nodes and weights for the law of σ²/Q, given that Q/σ² is χ² with so many degrees.

    It is Gauss–Laguerre's rule, tilted so that the mean is exact.
    """
    k, alpha = np.arange(min(3 + 200 // freedom, 40)), freedom / 2 - 2
    jacobi = np.diag(2 * k + alpha + 1) + np.diag(np.sqrt(k * (k + alpha))[1:], -1)
    nodes, vectors = np.linalg.eigh(jacobi)
    weights = vectors[0] ** 2 * nodes / (alpha + 1)
    return 1 / (2 * nodes[weights > 1e-9]), weights[weights > 1e-9]


def _explore(reduced: Reduced, prior: Matern, starts: Iterable[Node]) -> dict[Node, _Sizes]:
    """Spreads from the best node so far, until the whole frontier is negligible."""
    unseen, wanted = set(prior.lattice()), set(starts)
    alive: dict[Node, _Sizes] = {}
    while True:
        for i, j in sorted(wanted & unseen):
            alive[i, j] = _Sizes.under(reduced, prior.scales(ORDERS[i], LENGTHS[j]))
        unseen -= wanted
        least = max(sizes.log_evidence for sizes in alive.values()) - _NEGLIGIBLE
        alive = {node: sizes for node, sizes in alive.items() if sizes.log_evidence > least}
        frontier = [node for node in alive if _neighbours(node) & unseen]
        if not frontier:
            return dict(sorted(alive.items()))
        wanted = _neighbours(max(frontier, key=lambda node: alive[node].log_evidence))


def _neighbours(node: Node) -> set[Node]:
    """The evidence has a ridge along which a smoother process makes up with a shorter length."""
    i, j = node
    return {(i, j - 1), (i, j + 1), (i - 1, j), (i + 1, j), (i - 1, j - 1), (i + 1, j + 1)}


def default_posterior(data: Measurements, operator: Operator, offset: bool) -> MaternPosterior:
    """Doubles the waves until that gains little evidence and leaves no pattern in the residuals.

    The evidence alone can stall: a long record shows no seasons until the waves reach them.
    """
    prior = Matern(operator, offset, 64 if operator.dimension == 1 else 128)
    if data.n < (least := prior.flat + (0 if data.known else 3)):
        advice = "" if data.known else ", unless sigma is given"
        raise InputError(f"a fit needs at least {least} rows{advice}, and there are {data.n}.")
    fitted = MaternPosterior(data, prior, prior.lattice())
    while True:
        before, rank = fitted.hyperposterior.log_evidence, fitted.rank
        prior = replace(prior, waves=2 * prior.waves)
        rough = 0, max(prior.lattice()[-1][1] - 2, 0)
        fitted = MaternPosterior(data, prior, [fitted.mode, rough])
        gain = fitted.hyperposterior.log_evidence - before
        is_blind = fitted.rank <= rank < data.y.size - prior.flat  # The operator hides finer waves.
        if prior.waves >= MOST_WAVES or (gain < 3 and (is_blind or fitted.pattern <= 3)):
            return fitted

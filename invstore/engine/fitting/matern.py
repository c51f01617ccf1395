"""The default prior for regression: a flat plane, plus a Matérn process of unknown shape and size.

The order ν and the length ℓ of the process are uniform on a lattice. They, its amplitude, the
noise level and a flat offset are all integrated out.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, chunks
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.padded import Columns
from invstore.engine.fitting.shrinkage import Reduced, Shrinkage, noise_levels
from invstore.engine.functions import Hyperposterior, Marginals, RandomFunction, View
from invstore.engine.operators import Operator
from invstore.errors import InputError

ORDERS = np.array([1.5, 3, 8, 32])
LENGTHS = 2.0 ** np.arange(1, -11, -1)
MOST_WAVES = 2048
_NEGLIGIBLE = 9  # In the log posterior.

Node = tuple[int, int]  # Places in ORDERS and LENGTHS.


class MaternPosterior(RandomFunction):
    """With a given number of waves. A component is a node and a ratio of signal to noise."""

    def __init__(self, data: Measurements, columns: Columns, starts: Iterable[Node]) -> None:
        triangle = data.triangle(lambda x: columns(View(x, True)), columns.width)
        self.columns, self._reduced = columns, Reduced(data, triangle, columns.flat)
        shapes = self._explore(starts)
        self.mode = max(shapes, key=lambda node: shapes[node].log_evidence)
        self._shapes = list(shapes.values())
        joint = np.array([shape.log_joint for shape in self._shapes])
        chosen = self._shape, self._ratio = np.nonzero(joint > joint.max() - _NEGLIGIBLE)
        weights = np.exp(joint[chosen] - joint.max())
        self._weights = weights / weights.sum()
        self._squares = np.array([shape.squares for shape in self._shapes])[chosen]

        # σ² for each component and each node of its law.
        self._noise: Floats = np.ones((weights.size, 1))
        shares: Floats = np.ones(1)
        if not data.known:
            levels, shares = noise_levels(self._reduced.freedom)
            self._noise = np.outer(self._squares, levels)
        order, length = np.array(list(shapes))[self._shape].repeat(shares.size, axis=0).T
        ratios = np.array([shape.ratios for shape in self._shapes])[chosen]
        sigma = np.sqrt(self._noise)
        values = {"smoothness": ORDERS[order], "length": LENGTHS[length]}
        values["amplitude"] = (ratios[:, None] * sigma).ravel()
        self.hyperposterior = Hyperposterior(
            values if data.known else values | {"sigma": sigma.ravel()},
            np.outer(self._weights, shares).ravel(),
            np.logaddexp.reduce(joint, axis=None) - math.log(ORDERS.size * LENGTHS.size),
        )

    @cached_property
    def pattern(self) -> float:
        """The correlation of neighbouring residuals, in standard errors."""
        data = self._reduced.data
        return data.residual_correlation(self.mean(View(data.x, image=True)))

    def mean(self, view: View) -> Floats:
        parts = (self._weights[i] @ s.coefficients(self._ratio[i]) for s, i in self._members())
        return self._combine(view, np.sum(list(parts), axis=0))

    def marginals(self, view: View) -> Marginals:
        rows = self.columns(view)
        parts = [shape.moments(rows, self._ratio[own]) for shape, own in self._members()]
        means, variances = (
            np.vstack(p).repeat(self._noise.shape[1], 0) for p in zip(*parts, strict=True)
        )
        weights = self.hyperposterior.probabilities
        return Marginals(weights, means, variances * self._noise.reshape(-1, 1))

    def draws(self, view: View, count: int, rng: np.random.Generator) -> Floats:
        drawn = rng.choice(self._weights.size, count, p=self._weights)
        sigma = np.ones(count)
        if not self._reduced.data.known:
            sigma = np.sqrt(self._squares[drawn] / rng.chisquare(self._reduced.freedom, count))
        coefficients = np.empty((count, self.columns.width))
        for shape, members in self._members():
            own = members[drawn]
            coefficients[own] = shape.draws(self._ratio[drawn[own]], sigma[own], rng)
        return self._combine(view, coefficients.T).T

    def _combine(self, view: View, coefficients: Floats) -> Floats:
        parts = (View(view.x[i], view.image) for i in chunks(len(view.x), len(coefficients), 2**20))
        return np.concatenate([self.columns(part) @ coefficients for part in parts])

    def _members(self) -> Iterator[tuple[Shrinkage, np.ndarray]]:
        return ((shape, self._shape == place) for place, shape in enumerate(self._shapes))

    def _explore(self, starts: Iterable[Node]) -> dict[Node, Shrinkage]:
        """Spreads from the best node so far, until the whole frontier is negligible."""
        unseen = set(_lattice(self.columns))
        alive: dict[Node, Shrinkage] = {}
        wanted = set(starts)
        while True:
            for i, j in sorted(wanted & unseen):
                scales = self.columns.matern(ORDERS[i], LENGTHS[j])
                alive[i, j] = Shrinkage(self._reduced, scales)
            unseen -= wanted
            least = max(shape.log_evidence for shape in alive.values()) - _NEGLIGIBLE
            alive = {node: shape for node, shape in alive.items() if shape.log_evidence > least}
            frontier = [node for node in alive if _neighbours(node) & unseen]
            if not frontier:
                return dict(sorted(alive.items()))
            wanted = _neighbours(max(frontier, key=lambda node: alive[node].log_evidence))


def _lattice(columns: Columns) -> list[Node]:
    """The nodes whose length the waves resolve."""
    lengths = np.count_nonzero(LENGTHS * columns.frequencies[-1] >= 3)
    return list(itertools.product(range(ORDERS.size), range(lengths)))


def _neighbours(node: Node) -> set[Node]:
    """The evidence has a ridge along which a smoother process makes up with a shorter length."""
    i, j = node
    return {(i, j - 1), (i, j + 1), (i - 1, j), (i + 1, j), (i - 1, j - 1), (i + 1, j + 1)}


def default_posterior(data: Measurements, operator: Operator, offset: bool) -> MaternPosterior:
    """Doubles the waves until that gains little evidence and leaves no pattern in the residuals.

    The evidence alone can stall: a long record shows no seasons until the waves reach them.
    """
    columns = Columns(operator, offset, 64 if operator.dimension == 1 else 128)
    if data.n < (least := columns.flat + (0 if data.known else 3)):
        advice = "" if data.known else ", unless sigma is given"
        raise InputError(f"a fit needs at least {least} rows{advice}, and there are {data.n}.")
    fitted = MaternPosterior(data, columns, _lattice(columns))
    while True:
        before, columns = fitted.hyperposterior, replace(columns, waves=2 * columns.waves)
        rough = 0, max(_lattice(columns)[-1][1] - 2, 0)
        fitted = MaternPosterior(data, columns, [fitted.mode, rough])
        gain = fitted.hyperposterior.log_evidence - before.log_evidence
        if columns.waves >= MOST_WAVES or (gain < 3 and fitted.pattern <= 3):
            return fitted

"""The supremum norm.

A mesh misses the top of a rough draw by an amount that shrinks geometrically as the mesh is
halved, by the factor with which the draw's second differences shrink. So the loss from using
every other point tells what the mesh itself has lost. The truth's own peaks are searched for.
"""

from collections.abc import Callable

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.data import Data
from invstore.engine.functions import RandomFunction, View
from invstore.engine.meshes.ruler import MeshRuler, affordable
from invstore.errors import LimitError

_MOST_CORRECTION = 0.12  # As a share of the distance. Up to here it is good to 1%.


class Supremum(MeshRuler):
    def __init__(self, function: RandomFunction, data: Data, rng: np.random.Generator) -> None:
        domain = data.operator.domain
        dimension = domain.dimension
        side = affordable(4 * -(-max(function.resolution, 256 // dimension**3) // 4), dimension)

        def place(u: Floats) -> Floats:
            u = np.sin(np.pi / 2 * u) ** 2 if function.crowds else u
            return domain.place(u[:, 0] if dimension == 1 else u)

        def miss(u: Floats, tolerance: float) -> Floats:
            return function.mean(View(x := place(u))) - data.truth_values(x, tolerance)

        def height(u: Floats) -> Floats:
            try:
                return np.abs(miss(u, tolerance))
            except LimitError:
                # Beside a cusp the series settles slowly, and a rough value shows that it is lower.
                return np.abs(miss(u, 10 * tolerance))

        # In several dimensions the truth is summed to a tolerance, which follows the supremum.
        tolerance = 0.1 * data.truth.energy(np.ones_like) ** 0.5
        for share in (0.02, 0.002):
            tolerance = share * np.abs(miss(_lattice(6, dimension), tolerance)).max()
        tops, _ = peaks(height, side, dimension)
        u = np.vstack([_lattice(side, dimension), tops])
        x = place(u)
        self._shape, self._size = (side + 1,) * dimension, len(u) - len(tops)
        self._mean = function.mean(View(x))
        self._miss = miss(u, tolerance)
        # The tolerance is on a mean square, in which a cusp among many points would be lost.
        highest = np.argsort(np.abs(self._miss))[-4:]
        self._miss[highest] = miss(u[highest], tolerance)
        self.error = float(np.abs(self._miss).max())
        super().__init__(function, x, rng)

    def reduce(self, values: Floats) -> Floats:
        """The distances, what they lose on every other point, and two sizes of the bends."""
        values -= self._mean
        bends = _bends(self._on_lattice(values[:2]))
        to_truth = np.add(values, self._miss)
        np.abs(to_truth, out=to_truth)
        at_peaks = to_truth[:, self._size :].max(axis=1, initial=0)
        tops = [np.maximum(self._tops(to_truth), at_peaks), self._tops(np.abs(values, out=values))]
        fine, coarse = np.stack(tops, axis=1)
        return np.vstack([fine, fine - coarse, np.outer(bends, np.ones(len(values)))])

    def finish(self, kept: list[Floats], probabilities: Floats) -> list[Floats]:
        distances, losses, bends = np.split(np.array([own.mean(axis=1) for own in kept]), 3, axis=1)
        # The factor 2^(−order) for draws of this Hölder order. It is ¼ for smooth ones.
        ratios = np.clip(bends[:, :1] / (bends[:, 1:] + 1e-300), 0.25, 0.95)
        corrections = losses * ratios / (1 - ratios)
        if (probabilities @ corrections > _MOST_CORRECTION * (probabilities @ distances)).any():
            raise LimitError(
                "the posterior's draws are too rough for their supremum to be found to 1%; "
                "use a smoother prior"
            )
        return [own[:2] + more[:, None] for own, more in zip(kept, corrections, strict=True)]

    def _on_lattice(self, values: Floats) -> Floats:
        return values[:, : self._size].reshape(-1, *self._shape)

    def _tops(self, values: Floats) -> Floats:
        """The maximum of each row on the lattice, and on every other point of it."""
        fine, axes = self._on_lattice(values), tuple(range(1, len(self._shape) + 1))
        coarse = fine[:, *[slice(None, None, 2)] * len(axes)]
        return np.stack([fine.max(axis=axes), coarse.max(axis=axes)])


def _lattice(side: int, dimension: int) -> Floats:
    return np.indices([side + 1] * dimension).reshape(dimension, -1).T / side


def _bends(draws: Floats) -> Floats:
    """The mean size of the second differences on the lattice, and on every other point of it."""
    return np.array([np.abs(np.diff(draws[:, ::step], 2, axis=1)).mean() for step in (1, 2)])


def peaks(
    miss: Callable[[Floats], Floats], side: int, dimension: int, flat: float = 1e-3
) -> tuple[Floats, float]:
    """The maxima on the unit cube that lie above the mesh's values near them, and the highest.

    Differences below the share `flat` of the highest do not matter.
    """
    from scipy.ndimage import maximum_filter

    factor = {1: 8 if side < 2**17 else 2, 2: 3}.get(dimension, 2)
    u = _lattice(side * factor, dimension)
    heights = miss(u).reshape([side * factor + 1] * dimension)
    known, nodes = np.zeros(heights.shape), (slice(None, None, factor),) * dimension
    known[nodes] = heights[nodes]
    nearby, on_mesh = (maximum_filter(h, 2 * factor + 1).ravel() for h in (heights, known))
    heights = heights.ravel()
    tops = np.flatnonzero(heights == nearby)
    tops = tops[np.argsort(-heights[tops], kind="stable")]
    flat *= float(heights.max())
    chosen = (heights[tops] > on_mesh[tops] + flat) | (np.arange(tops.size) < 4)
    tops = tops[chosen][: side // 4]

    u, heights, step = u[tops], heights[tops], 0.5 / (side * factor)
    stencil, rising = 2 * _lattice(2, dimension) - 1, np.arange(tops.size)
    while rising.size and step > 1e-16:
        trials = (u[rising, None] + step * stencil).clip(0, 1)
        found = miss(trials.reshape(-1, dimension)).reshape(rising.size, -1)
        u[rising] = trials[np.arange(rising.size), found.argmax(axis=1)]
        heights[rising] = found.max(axis=1)
        # A peak is done once its second best neighbour is level with it, as beside a jump.
        second = np.where(found < heights[rising, None], found, 0).max(axis=1)
        rising, step = rising[(heights[rising] - second > flat / 4) & (second > 0)], step / 2
    return u[heights > on_mesh[tops] + flat], float(heights.max())

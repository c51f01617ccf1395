"""Norms that integrate a power of the difference."""

from collections.abc import Callable

import numpy as np

from invstore.engine.arrays import Floats, spread_out
from invstore.engine.data import Data
from invstore.engine.functions import RandomFunction, View
from invstore.engine.meshes.ruler import MeshRuler, affordable

# A cell is halved if the truth's bend in it is worth this share of the squared error. Shares add
# up to about 1, so the errors of all cells together have an sd of 0.2% of the distance.
_SHARE = 5e-5
_HALVINGS = 30


class Integral(MeshRuler):
    """(∫ |link(f) − link(g)|^power)^(1/power), by one point in each cell of a mesh.

    The points fill their cells evenly but differ from cell to cell. Midpoints would see all the
    finer waves of a lacunary truth in one phase.
    """

    def __init__(
        self,
        function: RandomFunction,
        data: Data,
        rng: np.random.Generator,
        power: int,
        link: Callable[[Floats], Floats] = np.asarray,
    ) -> None:
        self._power, self._link = power, link
        domain = data.operator.domain
        side = affordable(
            max(function.resolution // 4, 256 // domain.dimension**2), domain.dimension
        )
        corners = np.indices([side] * domain.dimension).reshape(domain.dimension, -1).T
        u = (corners + spread_out(0, len(corners), domain.dimension)) / side
        x = domain.place(u[:, 0] if domain.dimension == 1 else u)
        self._weights, self._truth = np.full(len(x), 1 / len(x)), link(data.truth_values(x))
        self._mean = link(function.mean(View(x)))
        if domain.dimension == 1:
            x = self._refined(x, lambda t: link(data.truth_values(t)))
            self._mean = link(function.mean(View(x))) if x.size > side else self._mean
        self.error = float(self._length(self._mean - self._truth))
        super().__init__(function, x, rng)

    def reduce(self, values: Floats) -> Floats:
        values = self._link(values)
        return np.stack([self._length(values - centre) for centre in (self._truth, self._mean)])

    def _length(self, difference: Floats) -> Floats:
        size = (np.abs if self._power == 1 else np.square)(difference, out=difference)
        return np.asarray((size @ self._weights) ** (1 / self._power))

    def _refined(self, x: Floats, truth: Callable[[Floats], Floats]) -> Floats:
        """Halves cells near a cusp, where much of the error lies within one wavelength."""
        worth = _SHARE * np.mean((self._mean - self._truth) ** 2) + 1e-30
        for _ in range(_HALVINGS):
            slopes = np.diff(self._truth) / np.diff(x)
            bend = np.pad(np.diff(slopes) / (x[2:] - x[:-2]), 1, "edge") * self._weights**2
            rough = bend**2 * self._weights > worth
            if not rough.any() or x.size > 2**14 + 2 / self._weights.max():
                break
            copies = 1 + rough
            new, self._weights = rough.repeat(copies), (self._weights / copies).repeat(copies)
            x, self._truth = x.repeat(copies), self._truth.repeat(copies)
            offsets = spread_out(x.size, int(new.sum()), 1)[:, 0]
            x[new] = self._weights.cumsum()[new] - self._weights[new] * offsets
            self._truth[new] = truth(x[new])
        return x

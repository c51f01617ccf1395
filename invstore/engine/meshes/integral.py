"""Norms that integrate a power of the difference."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, spread_out
from invstore.engine.data import Data
from invstore.engine.functions import RandomFunction, View
from invstore.engine.meshes.ruler import MeshRuler, affordable

# A cell is halved while the truth's bend in it is worth such a share of the squared error. The
# mesh then errs by about the root of that share: the first is for draws, the second for the mean.
_SHARES = 2e-4, 4e-6
_HALVINGS = 40
_MOST_ADDED = 2**17


class _Mesh(NamedTuple):
    x: Floats
    weights: Floats
    truth: Floats


class Integral(MeshRuler):
    """(∫ |link(f) − link(g)|^power)^(1/power), by one point in each cell of a mesh.

    The points fill their cells evenly but differ from cell to cell. Midpoints would see all the
    finer waves of a lacunary truth in one phase. What the draws' mesh still misses of a rough
    truth is the same for all draws, and is measured on the posterior mean with a finer mesh.
    """

    def __init__(
        self,
        function: RandomFunction,
        data: Data,
        rng: np.random.Generator,
        power: int,
        link: Callable[[Floats], Floats] = np.asarray,
    ) -> None:
        def truth(x: Floats) -> Floats:
            # What this leaves out of the truth changes a distance by about its share squared.
            return link(data.truth_values(x, 0.02 * data.least_error))

        self._power, self._link = power, link
        domain, d = data.operator.domain, data.operator.dimension
        side = affordable(max(function.resolution // 4, 128 // d**2), d)
        widths = _graded(side)
        cells = np.indices([widths.size] * d).reshape(d, -1).T
        u = widths.cumsum()[cells] - widths[cells] * spread_out(0, len(cells), d)
        x = domain.place(u[:, 0] if d == 1 else u)
        mesh = _Mesh(x, widths[cells].prod(axis=1), truth(x))
        mean, found = link(function.mean(View(x))), []
        for share in _SHARES:
            if d == 1:
                mesh = _refined(mesh, truth, share * (mean - mesh.truth) ** 2 @ mesh.weights)
            if len(mesh.x) > mean.size:
                mean = link(function.mean(View(mesh.x)))
            found.append((mesh, mean, self._integral(mean - mesh.truth, mesh)))
        (self._mesh, self._mean, coarse), (_, _, fine) = found
        self.error, self._missed = float(fine ** (1 / power)), fine - coarse
        super().__init__(function, self._mesh.x, rng)

    def reduce(self, values: Floats) -> Floats:
        values = self._link(values)
        to_truth = self._integral(values - self._mesh.truth, self._mesh) + self._missed
        values -= self._mean
        both = np.stack([to_truth.clip(min=0), self._integral(values, self._mesh)])
        return np.asarray(both ** (1 / self._power))

    def _integral(self, difference: Floats, mesh: _Mesh) -> Floats:
        power = np.abs if self._power == 1 else np.square
        return np.asarray(power(difference, out=difference) @ mesh.weights)


def _graded(side: int) -> Floats:
    """The widths of cells that shrink towards the ends as the waves of polynomials do."""
    widths = np.full(side, 1 / side)
    for reach in 4.0 ** -np.arange(2, 12):
        middles = widths.cumsum() - widths / 2
        copies = 1 + (np.minimum(middles, 1 - middles) < reach)
        widths = (widths / copies).repeat(copies)
    return widths


def _refined(mesh: _Mesh, truth: Callable[[Floats], Floats], worth: Floats) -> _Mesh:
    """Halves the cells of [0, 1] where the truth is rough, as at a cusp."""
    x, weights, values = mesh
    for _ in range(_HALVINGS):
        bend = np.pad(np.diff(np.diff(values) / np.diff(x)) / (x[2:] - x[:-2]), 1, "edge")
        rough = (bend * weights**2) ** 2 * weights > worth + 1e-30
        if not rough.any() or x.size > mesh.x.size + _MOST_ADDED:
            break
        copies = 1 + rough
        new, weights = rough.repeat(copies), (weights / copies).repeat(copies)
        x, values = x.repeat(copies), values.repeat(copies)
        offsets = spread_out(x.size, int(new.sum()), 1)[:, 0]
        x[new] = weights.cumsum()[new] - weights[new] * offsets
        values[new] = truth(x[new])
    if x.size == mesh.x.size:
        return mesh
    # New points: those that ended the halving are the ones at which the truth looks smooth.
    x = weights.cumsum() - weights * spread_out(2 * x.size, x.size, 1)[:, 0]
    return _Mesh(x, weights, truth(x))

"""The functions of one system, written in the coordinates of another.

The first J coordinates are exact. What is left of K functions past them spans at most K
directions, and since their lengths and angles are known, so is its Gram matrix. That matters
where the coefficients fall slowly, as for Haar's wavelets or for other boundary conditions.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints, RankFunction, first
from invstore.engine.bases.basis import System
from invstore.engine.memory import remembered
from invstore.engine.sequences.coefficients import Coefficients, Wave

# The Gram matrix of what is left is a difference of numbers near 1. Below this it is dropped.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Overlap:
    frame: System
    system: System
    near: Floats  # ⟨φ_j, e_k⟩ for j ≤ J.

    @property
    def modes(self) -> int:
        return len(self.near)

    @property
    def far(self) -> Floats:
        """The rest of each e_k, in orthonormal coordinates that lie past the first J modes."""
        return self._factor[0]

    @cached_property
    def _factor(self) -> tuple[Floats, Ints]:
        from scipy.linalg import lapack

        terms = self.near.shape[1]
        gram = self.system.gram(terms)
        gram = np.eye(terms) if gram is None else gram
        scales = np.sqrt(gram.diagonal())
        left = (gram - self.near.T @ self.near) / np.outer(scales, scales)
        factor, pivots, rank, _ = lapack.dpstrf(left, tol=_NEGLIGIBLE)
        rank *= bool(left.diagonal().max() > _NEGLIGIBLE)
        return np.triu(factor[:rank])[:, np.argsort(pivots)] * scales, pivots[:rank] - 1

    @cached_property
    def decay(self) -> float:
        """The p with ⟨φ_j, e_k⟩² ≍ j^(−p), from theory or else from the last two octaves."""
        if (order := self.system.order_in(self.frame)) < math.inf:
            return 1 + 2 * order / self.frame.dimension
        earlier, later = (np.vdot(self.near[i], self.near[i]) + 1e-300 for i in self._octaves)
        return 1 + float(np.clip(math.log2(earlier / later), 0.25, 20))

    @property
    def _octaves(self) -> tuple[slice, slice]:
        return slice(self.modes // 4, self.modes // 2), slice(self.modes // 2, self.modes)

    def far_factor(self, h: RankFunction) -> float:
        """The one number by which multiplying mode j by h(j) multiplies the far coordinates."""
        shape = Wave(lambda k: (k / self.modes) ** (-self.decay / 2))
        ratio = shape.energy(h, self.modes) / shape.energy(np.ones_like, self.modes)
        return math.sqrt(max(ratio, 0))

    def far_coordinates(self, f: Coefficients) -> Floats:
        """Those of f, from its products with the e_k, which fall geometrically by octave."""
        from scipy.linalg import solve_triangular

        far, pivots = self._factor
        head = f(first(self.modes))
        earlier, later = (head[octave] @ self.near[octave] for octave in self._octaves)
        if not (pivots.size and earlier.any()):
            return np.zeros(pivots.size)
        ratio = np.clip(earlier @ later / (earlier @ earlier), 0, 0.8)
        found = solve_triangular(far[:, pivots], later[pivots] * ratio / (1 - ratio), trans="T")
        # The last coordinates are the least certain, and give way where f has no more to give.
        used = np.minimum(np.cumsum(found**2), f.energy(np.ones_like, self.modes))
        return np.asarray(np.copysign(np.sqrt(np.diff(used, prepend=0)), found))


@remembered
def overlap(frame: System, system: System, terms: int) -> Overlap:
    falls_fast = system.ends is not None and system.order_in(frame) > 1.5
    wanted = max(2048 if falls_fast else 8192, 16 * terms) * min(frame.dimension, 2)
    modes = min(wanted, max(2**25 // terms, 4 * terms))
    return Overlap(frame, system, frame.expand(system, modes, terms))

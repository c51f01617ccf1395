"""Two ways to factor a Gaussian posterior on the first K terms.

With prior sds D, the data over the noise's sd are z = B·ξ + noise, where B = matrix·D/ε and
ξ = D⁻¹f is standard normal. Evidences are summed from residuals: |z|² itself is of size n.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats


class Factors(NamedTuple):
    """The posterior is that of right·(sds∘η), with η ~ N(shares∘leftᵀz, I)."""

    left: Floats  # left·(shares∘η) is the image of that f, over the noise's sd.
    right: Floats
    seen: Floats  # What the norm sees of each column of `right`.
    shares: Floats
    sds: Floats
    cost: float  # Half the log of the ratio of the prior's determinant to the posterior's.


class Triangle:
    """B stacked under the identity is QR. Its first M columns give the posterior of M terms."""

    def __init__(self, matrix: Floats, sds: Floats, rows: Floats) -> None:
        from scipy.linalg import lapack

        self._sds, self._rows, size = sds, rows, sds.size
        scaled = np.asarray(matrix * sds, np.float64)
        self._triangle, reflectors, blocks, _ = lapack.dtpqrt(
            len(matrix), min(32, size), np.eye(size, order="F"), scaled, overwrite_a=True
        )
        self._reflections = reflectors, blocks
        self.costs = np.log(np.abs(self._triangle.diagonal())).cumsum()

    def rotated(self, z: Floats) -> tuple[Floats, Floats]:
        """The means of η, and the residuals, for each column of z."""
        from scipy.linalg import lapack

        zeros = np.zeros((self._sds.size, z.shape[1]))
        means, residuals, _ = lapack.dtpmqrt(
            len(z), *self._reflections, zeros, np.asarray(z, np.float64), trans="T"
        )
        return means, residuals

    def factors(self, terms: int) -> Factors:
        left, right, seen = (whole[:, :terms] for whole in self._whole)
        ones = np.ones(terms)
        return Factors(left, right[:terms], seen, ones, ones, self.costs[terms - 1])

    @cached_property
    def spreads(self) -> Floats:
        """The total posterior variance with 1, 2, … terms."""
        return np.asarray(np.sum(self._root() ** 2, axis=0).cumsum())

    @cached_property
    def _whole(self) -> tuple[Floats, Floats, Floats]:
        left, root = self.rotated(np.eye(len(self._reflections[0])))[0].T, self._root()
        return left, root, self._rows @ root

    def _root(self) -> Floats:
        from scipy.linalg import lapack

        return np.asarray(self._sds[:, None] * lapack.dtrtri(self._triangle)[0])


class Spectrum:
    """B = U·S·Vᵀ, in whose coordinates Vᵀξ the posterior is independent, as in the eigenbasis.

    It costs several triangles, but a factor on D changes only S. If B is diagonal, so does any D.
    """

    def __init__(self, matrix: Floats, sds: Floats, rows: Floats) -> None:
        self._is_diagonal = is_diagonal(matrix)
        if self._is_diagonal:
            self._left, self._values = np.diag(np.copysign(1, matrix.diagonal())), matrix.diagonal()
            self._right, self._seen = np.eye(sds.size), rows
        else:
            left, values, right = np.linalg.svd(matrix * (shape := sds / sds[0]))
            more = (0, sds.size - values.size)
            self._left, self._values = np.pad(left, ((0, 0), more)), np.pad(values, more)
            self._right = (right * shape).T
            self._seen = rows @ self._right

    def factors(self, sds: Floats) -> Factors:
        stretch, ratios = self._stretched(sds)
        shares, spreads = np.sqrt(ratios / (1 + ratios)), stretch / np.sqrt(1 + ratios)
        cost = float(np.log1p(ratios).sum() / 2)
        return Factors(self._left, self._right, self._seen, shares, spreads, cost)

    def weigh(self, sds: Floats, z: Floats) -> tuple[Floats, Floats]:
        """For each row of sds, the log evidence of each column of z and the total variance."""
        (stretch, ratios), along = self._stretched(sds), self._left.T @ z
        costs = np.log1p(ratios).sum(axis=1, keepdims=True)
        spreads = stretch**2 / (1 + ratios) @ np.vecdot(self._right.T, self._right.T)
        return -((1 / (1 + ratios)) @ along**2 + costs) / 2, spreads

    def _stretched(self, sds: Floats) -> tuple[Floats, Floats]:
        """The factor on each coordinate, and the ratio of its signal's variance to the noise's."""
        stretch = sds if self._is_diagonal else sds[..., :1]
        return stretch, (stretch * self._values) ** 2


def is_diagonal(matrix: Floats) -> bool:
    """In the operator's own basis it often is."""
    is_square = len(matrix) == matrix.shape[1]
    return is_square and bool(np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()))

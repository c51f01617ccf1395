"""A linear model with some flat coefficients and some Gaussian ones, of unknown size.

The Gaussian ones are c = rσ·scales·ξ, with standard normal ξ. One singular value decomposition
gives the posterior for every ratio r and every noise level σ.
"""

import math
from functools import reduce
from typing import Any

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.regressors import Regressors
from invstore.errors import InputError

_ROUNDING = 1e-14
_LARGE = 200  # The side of a matrix from which it pays to save work.


class Reduced:
    """The data less what the first `flat` regressors explain: `scores` = `matrix`·c + σZ."""

    def __init__(self, data: Measurements, regressors: Regressors, flat: int) -> None:
        from scipy.linalg import qr_multiply

        is_short = regressors.width > max(len(data.x), _LARGE)
        rows = data.stepped(regressors, flat) if is_short else data.triangle(regressors)
        head = rows[:flat, :flat]
        pivots = np.abs(np.diag(head))
        if (pivots <= 1e-9 * np.linalg.norm(head, axis=0)).any():
            raise InputError("x has too few distinct points, or all in a line, to fit a trend.")
        self.data, self.regressors, self.flat, self.freedom = data, regressors, flat, data.n - flat
        # Given c, the flat coefficients are anchor − coupling·c + σ·root·Z.
        self.root = np.linalg.inv(head)
        self.coupling = self.root @ rows[:flat, flat:-1]
        self.anchor = self.root @ rows[:flat, -1]
        self.log_constant = data.log_constant + np.log(math.sqrt(2 * math.pi) / pivots).sum()

        self.matrix, self.scores = rows[flat:-1, flat:-1], rows[flat:-1, -1]
        self.rest = rows[-1, -1] ** 2
        if not is_short:  # Directions that the data see only through rounding errors are dropped.
            scores, pivoted, order = qr_multiply(self.matrix, self.scores, pivoting=True)
            least = _ROUNDING * np.linalg.norm(rows[:, :-1])
            rank = np.count_nonzero(np.abs(np.diag(pivoted)) > least)
            self.matrix, self.scores = pivoted[:rank, np.argsort(order)], scores[:rank]
            self.rest += scores[rank:] @ scores[rank:]
        if not data.known:  # Exact data still carry rounding errors.
            self.rest += (_ROUNDING * np.linalg.norm(rows[:, -1])) ** 2 + 1e-60


class Shrinkage:
    """The posteriors under one set of scales. Results have an entry or a row for each ratio r."""

    def __init__(self, reduced: Reduced, scales: Floats, quick: bool) -> None:
        """The `quick` way is by the Gram matrix, which is accurate up to the ratio `most`."""
        from scipy.sparse import diags_array

        self.reduced, self.scales, self.most = reduced, scales, math.inf
        matrix = reduced.matrix * scales
        self._right: list[Any]  # The factors of V. Its product would take more time and memory.
        if quick and matrix.size > _LARGE**2:
            squares, left = np.linalg.eigh(matrix @ matrix.T)
            seen = squares > 1e-13 * squares[-1]
            left, self._singular = left[:, seen], np.sqrt(squares[seen])
            self._right = [diags_array(scales), reduced.matrix.T, left / self._singular]
            if np.count_nonzero(squares < 1e-12 * squares[-1]) > reduced.flat:
                # What is dropped, or lost in rounding, must stay far below the noise.
                self.most = 1e-2 / math.sqrt(squares[~seen].max(initial=1e-16 * squares[-1]))
        else:
            right, self._singular, rows = np.linalg.svd(matrix.T, full_matrices=False)
            left, self._right = rows.T, [right]
        self.size = float(np.linalg.norm(self._singular)) or 1  # Of the signal at r = 1, over σ.
        self._scores = reduced.scores @ left
        unseen = reduced.scores - left @ self._scores
        self._rest = unseen @ unseen + reduced.rest

    def fit(self, ratios: Floats) -> tuple[Floats, Floats]:
        """Q and L, such that the log evidence given σ is L − freedom·log σ − Q/2σ²."""
        kept = self._kept(ratios)
        volume = np.log(kept).sum(axis=1) / 2
        return kept @ self._scores**2 + self._rest, self.reduced.log_constant + volume

    def mean(self, ratios: Floats, weights: Floats) -> Floats:
        """Of all coefficients, the flat ones first, in a mixture with weights that sum to 1."""
        return self._completed(self._back(weights[None] @ self._means(ratios)), 0).ravel()

    def moments(self, rows: Floats, ratios: Floats) -> tuple[Floats, Floats]:
        """The mean of rows·coefficients, and its variance in units of σ²."""
        reduced = self.reduced
        flat, rough = np.split(rows, [reduced.flat], axis=1)
        scaled = (rough - flat @ reduced.coupling) * self.scales
        seen = self._along(scaled)
        unseen = ((scaled - self._back(seen)) ** 2).sum(axis=1)
        ratios, places = np.unique(ratios, return_inverse=True)
        variances = ratios[:, None] ** 2 * (self._kept(ratios) @ seen.T**2 + unseen)
        variances += ((flat @ reduced.root) ** 2).sum(axis=1)
        return (self._means(ratios) @ seen.T + flat @ reduced.anchor)[places], variances[places]

    def draws(self, ratios: Floats, sigmas: Floats, rng: np.random.Generator) -> Floats:
        """All coefficients, once for each of these ratios and noise levels."""
        free = (ratios * sigmas)[:, None] * rng.standard_normal((sigmas.size, self.scales.size))
        change = self._means(ratios) + (np.sqrt(self._kept(ratios)) - 1) * self._along(free)
        noise = sigmas[:, None] * rng.standard_normal((sigmas.size, self.reduced.flat))
        return self._completed(free + self._back(change), noise @ self.reduced.root.T)

    def _kept(self, ratios: Floats) -> Floats:
        """The share of its prior variance that each direction keeps."""
        return np.asarray(1 / (1 + np.outer(ratios, self._singular) ** 2))

    def _means(self, ratios: Floats) -> Floats:
        gains = np.outer(ratios**2, self._singular * self._scores)
        return np.asarray(gains * self._kept(ratios))

    def _along(self, rows: Floats) -> Floats:
        """rows·V."""
        return np.asarray(reduce(lambda a, b: a @ b, self._right, rows))

    def _back(self, rows: Floats) -> Floats:
        """rows·Vᵀ."""
        return np.asarray(reduce(lambda a, b: a @ b.T, reversed(self._right), rows))

    def _completed(self, standard: Floats, noise: Floats | float) -> Floats:
        rough = standard * self.scales
        return np.hstack([self.reduced.anchor - rough @ self.reduced.coupling.T + noise, rough])

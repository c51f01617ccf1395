"""A linear model with some flat coefficients and some Gaussian ones, of unknown size.

The Gaussian ones are c = rσ·scales·ξ, with standard normal ξ. One singular value decomposition
gives the posterior for every ratio r, and an unknown noise level σ integrates out in closed form.
"""

import math

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.fitting.measurements import Measurements
from invstore.errors import InputError

_ROUNDING = 1e-14
_LARGE = 200  # Rows.

# The prior of the signal's length in units of σ: even in the logarithm from the least that data
# could show, and with a tail as 1/length once each observation has 30 times as much as noise.
_LENGTHS = np.exp(np.arange(0, 36, 0.25))
_STRONG = 30


class Reduced:
    """The data less what the flat coefficients explain: `scores` = `matrix`·c + σZ."""

    def __init__(self, data: Measurements, triangle: Floats, flat: int) -> None:
        from scipy.linalg import qr_multiply

        head = triangle[:flat, :flat]
        pivots = np.abs(np.diag(head))
        if (pivots <= 1e-9 * np.linalg.norm(head, axis=0)).any():
            raise InputError("x has too few distinct points, or all in a line, to fit a trend.")
        self.data, self.flat, self.freedom = data, flat, data.n - flat
        # Given c, the flat coefficients are anchor − coupling·c + σ·root·Z.
        self.root = np.linalg.inv(head)
        self.coupling = self.root @ triangle[:flat, flat:-1]
        self.anchor = self.root @ triangle[:flat, -1]
        self.log_constant = data.log_constant + np.log(math.sqrt(2 * math.pi) / pivots).sum()

        # Directions that the data see only through rounding errors are dropped.
        rough, scores = triangle[flat:-1, flat:-1], triangle[flat:-1, -1]
        scores, pivoted, order = qr_multiply(rough, scores, pivoting=True)
        least = _ROUNDING * np.linalg.norm(triangle[:, :-1])
        rank = np.count_nonzero(np.abs(np.diag(pivoted)) > least)
        self.matrix, self.scores = pivoted[:rank, np.argsort(order)], scores[:rank]
        self.rest = scores[rank:] @ scores[rank:] + triangle[-1, -1] ** 2
        if not data.known:  # Exact data still carry rounding errors.
            self.rest += (_ROUNDING * np.linalg.norm(triangle[:, -1])) ** 2 + 1e-60


class Shrinkage:
    """The posteriors under one set of scales. Arrays have an entry or a row for each ratio r."""

    def __init__(self, reduced: Reduced, scales: Floats) -> None:
        self.reduced, self.scales = reduced, scales
        matrix = reduced.matrix * scales
        if len(matrix) > _LARGE:
            # The Gram matrix is several times quicker, and accurate unless the signal is strong.
            squares, left = np.linalg.eigh(matrix @ matrix.T)
            seen = squares > 1e-12 * squares[-1]
            singular = np.sqrt(squares[seen])
            self._weigh(left[:, seen], singular)
            if self.log_joint[_LENGTHS > 1e4].max() < self.log_evidence - 20:
                self.right = matrix.T @ (left[:, seen] / singular)
                return
        self.right, singular, rows = np.linalg.svd(matrix.T, full_matrices=False)
        self._weigh(rows.T, singular)

    def _weigh(self, left: Floats, singular: Floats) -> None:
        reduced, scores = self.reduced, self.reduced.scores @ left
        unseen = reduced.scores - left @ scores
        self.ratios = _LENGTHS / (np.linalg.norm(singular) or 1)
        gains = np.outer(self.ratios, singular)
        self._kept = 1 / (1 + gains**2)  # The share of its prior variance that a direction keeps.
        self._means = self.ratios[:, None] * gains * self._kept * scores
        self.squares = self._kept @ scores**2 + unseen @ unseen + reduced.rest

        prior = 1 / np.hypot(1, _LENGTHS / (_STRONG * math.sqrt(reduced.data.n)))
        half = reduced.freedom / 2
        if reduced.data.known:
            fit = -self.squares / 2
        else:
            fit = math.lgamma(half) - math.log(2) - half * np.log(self.squares / 2)
        volume = np.log(self._kept).sum(axis=1) / 2
        self.log_joint = reduced.log_constant + np.log(prior / prior.sum()) + volume + fit
        self.log_evidence = float(np.logaddexp.reduce(self.log_joint))

    def coefficients(self, chosen: Ints) -> Floats:
        """The posterior means of all coefficients, the flat ones first."""
        return self._completed(self._means[chosen] @ self.right.T, 0)

    def moments(self, rows: Floats, chosen: Ints) -> tuple[Floats, Floats]:
        """The mean of rows·coefficients, and its variance in units of σ²."""
        reduced = self.reduced
        flat, rough = np.split(rows, [reduced.flat], axis=1)
        scaled = (rough - flat @ reduced.coupling) * self.scales
        seen = scaled @ self.right
        unseen = ((scaled - seen @ self.right.T) ** 2).sum(axis=1)
        variances = self.ratios[chosen, None] ** 2 * (self._kept[chosen] @ seen.T**2 + unseen)
        means = self._means[chosen] @ seen.T + flat @ reduced.anchor
        return means, variances + ((flat @ reduced.root) ** 2).sum(axis=1)

    def draws(self, chosen: Ints, sigma: Floats, rng: np.random.Generator) -> Floats:
        """All coefficients, once for each of these ratios and noise levels."""
        size = (self.ratios[chosen] * sigma)[:, None]
        free = rng.standard_normal((sigma.size, self.scales.size))
        seen = free @ self.right
        shrunk = self._means[chosen] + size * np.sqrt(self._kept[chosen]) * seen
        standard = shrunk @ self.right.T + size * (free - seen @ self.right.T)
        noise = sigma[:, None] * rng.standard_normal((sigma.size, self.reduced.flat))
        return self._completed(standard, noise @ self.reduced.root.T)

    def _completed(self, standard: Floats, noise: Floats | float) -> Floats:
        rough = standard * self.scales
        return np.hstack([self.reduced.anchor - rough @ self.reduced.coupling.T + noise, rough])


def noise_levels(freedom: int) -> tuple[Floats, Floats]:
    """Nodes and weights for the law of σ²/Q, given that Q/σ² is χ² with so many degrees.

    It is Gauss–Laguerre's rule, tilted so that the mean is exact.
    """
    k, alpha = np.arange(min(3 + 200 // freedom, 40)), freedom / 2 - 2
    jacobi = np.diag(2 * k + alpha + 1) + np.diag(np.sqrt(k * (k + alpha))[1:], -1)
    nodes, vectors = np.linalg.eigh(jacobi)
    weights = vectors[0] ** 2 * nodes / (alpha + 1)
    return 1 / (2 * nodes[weights > 1e-9]), weights[weights > 1e-9]

"""Regression data as a user has them: any points, repeats included, and no truth."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from invstore.engine.arrays import Floats, chunks, totals
from invstore.engine.fitting.regressors import Regressors
from invstore.engine.functions import View

# The polynomial through these nodes follows so many half-waves to within rounding.
_NODES, _HALF_WAVES = np.polynomial.chebyshev.chebpts1(32), 5
_LONGEST = 2**12  # Points in a run.


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """Y_i = Af(x_i) + σ s_i Z_i, with the repeats at each point pooled."""

    x: Floats  # Distinct and sorted.
    y: Floats  # The weighted mean at each.
    weights: Floats  # Σ 1/s_i² at each.
    scatter: float  # Σ (Y_i − y)²/s_i² over all repeats.
    n: int
    log_constant: float  # The part of the log likelihood that depends on neither f nor σ.
    known: bool  # Whether σ = 1. Otherwise p(σ) ∝ 1/σ.

    @classmethod
    def pooled(cls, x: Floats, y: Floats, sd: Floats | None) -> Measurements:
        weights = np.ones(y.size) if sd is None else sd**-2.0
        points, group = np.unique(x, axis=0 if x.ndim > 1 else None, return_inverse=True)
        pooled = totals(group, weights)
        means = totals(group, weights * y) / pooled
        return cls(
            x=points,
            y=means,
            weights=pooled,
            scatter=float(weights @ (y - means[group]) ** 2),
            n=y.size,
            log_constant=float(np.log(weights / (2 * math.pi)).sum() / 2),
            known=sd is not None,
        )

    def triangle(self, regressors: Regressors) -> Floats:
        """R with |R·(c, −1)|² = Σ (Y_i − regressors(x_i)·c)²/s_i², for every c.

        It comes from a QR factorisation: a Gram matrix would lose noise below 10⁻⁷ of the signal.
        """
        from scipy.linalg import lapack

        width, panels = regressors.width, math.ceil(regressors.half_waves / _HALF_WAVES)
        triangle = np.zeros((width + 1, width + 1), order="F")
        triangle[-1, -1] = math.sqrt(self.scatter)
        entries = max(2**18, 512 * width)
        if panels and self.y.size > 2 * panels * _NODES.size:
            starts = np.searchsorted(self.x, np.arange(panels) / panels)
            cuts = np.unique([*starts, *range(0, self.y.size, _LONGEST), self.y.size])
            runs = list(itertools.starmap(slice, itertools.pairwise(cuts)))
            blocks = (
                np.vstack([self._condensed(regressors, run) for run in runs[part]])
                for part in chunks(len(runs), width * _NODES.size, entries)
            )
        else:
            blocks = (self._rows(regressors, part) for part in chunks(self.y.size, width, entries))
        for block in blocks:
            triangle = lapack.dtpqrt(0, min(32, width), triangle, block, overwrite_a=1)[0]
        return triangle

    def stepped(self, regressors: Regressors, flat: int) -> Floats:
        """The same with a row for each point, and triangular only in its first `flat` columns."""
        block = self._rows(regressors, slice(None))
        directions = np.linalg.qr(block[:, :flat])[0]
        head, last = directions.T @ block, np.zeros(block.shape[1])
        block -= directions @ head
        last[-1] = math.sqrt(self.scatter)
        return np.vstack([head, block, last])

    def residual_correlation(self, fitted: Floats) -> float:
        """Between neighbouring points, in units of its standard error under independence."""
        residuals = (self.y - fitted) * np.sqrt(self.weights)
        if self.x.ndim == 1:
            pairs = np.add.outer(np.arange(self.y.size - 1), [0, 1])
        else:
            from scipy.spatial import KDTree

            nearest = KDTree(self.x).query(self.x, k=2)[1]
            pairs = np.unique(np.sort(nearest, axis=1), axis=0)
        # A pattern far below the known noise, or at the level of rounding, is no signal.
        least = 1 if self.known else 1e-20 * np.mean(self.weights * self.y**2) + 1e-100
        variance = max((residuals @ residuals + self.scatter) / self.n, least)
        return float(residuals[pairs].prod(axis=1).sum() / variance / math.sqrt(len(pairs)))

    def _rows(self, regressors: Regressors, part: slice) -> Floats:
        block = np.column_stack([regressors(View(self.x[part], True)), self.y[part]])
        block *= np.sqrt(self.weights[part, None])
        return block

    def _condensed(self, regressors: Regressors, run: slice) -> Floats:
        """A few rows that stand for a run of points, over which each regressor is a polynomial.

        So the cost of a point does not grow with the number of regressors.
        """
        x, vander = self.x[run], partial(np.polynomial.chebyshev.chebvander, deg=_NODES.size - 1)
        middle, half = (x[0] + x[-1]) / 2, (x[-1] - x[0]) / 2
        local = np.column_stack([vander((x - middle) / (half or 1)), self.y[run]])
        local = np.asarray(np.linalg.qr(local * np.sqrt(self.weights[run, None]), mode="r"))
        series = np.linalg.solve(vander(_NODES), regressors(View(middle + half * _NODES, True)))
        return np.column_stack([local[:, :-1] @ series, local[:, -1]])

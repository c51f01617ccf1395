"""Regression data as a user has them: any points, repeats included, and no truth."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from invstore.engine.arrays import Floats, chunks, totals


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
    def pooled(cls, x: Floats, y: Floats, sd: Floats | None) -> "Measurements":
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

    def triangle(self, columns: Callable[[Floats], Floats], width: int) -> Floats:
        """R with |R·(c, −1)|² = Σ (Y_i − columns(x_i)·c)²/s_i², for every c of this width.

        It comes from a QR factorisation: a Gram matrix would lose noise below 10⁻⁷ of the signal.
        """
        from scipy.linalg import lapack

        triangle = np.zeros((width + 1, width + 1), order="F")
        triangle[-1, -1] = math.sqrt(self.scatter)
        for rows in chunks(self.y.size, width, max(2**18, 512 * width)):
            block = np.column_stack([columns(self.x[rows]), self.y[rows]])
            block *= np.sqrt(self.weights[rows, None])
            triangle = lapack.dtpqrt(0, min(32, width), triangle, block, overwrite_a=1)[0]
        return triangle

    def stepped(self, columns: Callable[[Floats], Floats], flat: int) -> Floats:
        """The same with a row for each point, and triangular only in the first `flat` columns."""
        block = np.column_stack([columns(self.x), self.y])
        block *= np.sqrt(self.weights[:, None])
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

"""A quadratic norm, as it acts on the first K coefficients of a basis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, Ranks, first
from invstore.engine.data import Linear
from invstore.engine.sequences.sums import tail_sum


class Probe(NamedTuple):
    """A norm that looks at one point."""

    x: Floats
    truth: float  # f0(x).


@dataclass(frozen=True, kw_only=True)
class Gauge:
    """‖f − f0‖² = |rows·f − truth|² + rest, for f in the span of the K functions."""

    rows: Floats  # At most K of them.
    truth: Floats
    rest: float
    # What independent later terms with these variances add to the expected square.
    tail: Callable[[RankFunction], float]
    # Whether the rows are all that the norm sees, as at a point. The later terms then add an
    # equal variance to each row; otherwise they are so many that they add a constant.
    finite: bool = False

    @classmethod
    def of(cls, linear: Linear, growth: float, finite: bool = False) -> Gauge:
        """The norm in which these data measure f, with ‖e_k‖ ≍ k^growth."""
        squares = np.einsum("rk,rk->k", linear.matrix, linear.matrix)
        return cls(
            rows=linear.matrix,
            truth=linear.signal,
            rest=linear.rest,
            tail=continued(squares, squares.size, growth),
            finite=finite,
        )


def continued(squares: Floats, terms: int, growth: float) -> Callable[[RankFunction], float]:
    """Σ variance(k)·‖e_k‖² over k > terms, given the first ‖e_k‖².

    Past those, they are taken to be multiples of k^(2·growth). The multiple goes on settling as
    it has over the last three octaves.
    """
    k, size = 1.0 * first(squares.size), squares.size
    octaves = [slice(size >> j, max(1, size >> (j - 1))) for j in (3, 2, 1)]

    def tail(variances: RankFunction) -> float:
        known = variances(k)
        weights = known * k ** (2 * growth) + 1e-300
        a, b, c = (known[i] @ squares[i] / weights[i].sum() for i in octaves)
        middle = np.average(np.log2(k[octaves[-1]]), weights=weights[octaves[-1]])
        # At a ratio of 1 it grows as a logarithm.
        ratio = min((c - b) / (b - a), 1 - 1e-6) if size >= 16 and (c - b) * (b - a) > 0 else 0

        def term(k: Ranks) -> Floats:
            rise = (c - b) * ratio * (1 - ratio ** (np.log2(k) - middle)) / (1 - ratio)
            return np.asarray(variances(k) * k ** (2 * growth) * np.maximum(c + rise, 0))

        return float(known[terms:] @ squares[terms:] + tail_sum(term, size + 1))

    return tail

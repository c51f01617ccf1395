"""A quadratic norm, as it acts on the first K coefficients of a basis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, first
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
    def of(cls, linear: Linear, growth: float, finite: bool = False) -> "Gauge":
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

    Past those, they are taken to be the multiple of k^(2·growth) that fits their last octave.
    """
    k, octave = 1.0 * first(squares.size), slice(squares.size // 2, None)

    def tail(variances: RankFunction) -> float:
        known = variances(k)
        fitted = known[octave] @ k[octave] ** (2 * growth)
        factor = known[octave] @ squares[octave] / fitted if fitted else 0
        later = tail_sum(lambda k: variances(k) * k ** (2 * growth), k.size + 1)
        return float(known[terms:] @ squares[terms:] + factor * later)

    return tail

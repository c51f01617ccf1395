"""A quadratic norm, as it acts on the first K coefficients of a basis."""

from collections.abc import Callable
from dataclasses import dataclass

from invstore.engine.arrays import Floats, RankFunction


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

"""One row of the table of checks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

# A bound with an unnamed constant holds if the ratio of its sides has at most this log–log slope.
FLAT = 0.05


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str  # The place in the paper.
    quantity: str
    at: str = ""  # The largest size at which it was measured.
    measured: float | None = None
    slope: float | None = None  # Of its logarithm against that of the size.
    needs: str = ""
    holds: bool | None = None  # None if it cannot be told.
    note: str = ""


def slope(sizes: Sequence[float], values: Sequence[float]) -> float | None:
    """The log–log slope. Where it still settles from size to size, the value that it heads for."""
    if len(sizes) < 2 or not all(0 < value < math.inf for value in values):
        return None
    x, y = np.log(sizes), np.log(values)
    fitted, local = np.polyfit(x, y, 1)[0], np.diff(y) / np.diff(x)
    if local.size >= 3:
        earlier, later = np.diff(local[-3:])
        if 0 < abs(later) < 0.25 and 0.8 < earlier / later < 5:
            fitted = local[-1] + later / max(earlier / later - 1, 1)
    return round(float(fitted), 3) + 0.0


def bounded(
    check: str,
    quantity: str,
    size: str,
    sizes: Sequence[float],
    ratios: Sequence[float],
    *,
    below: bool = False,
    note: str = "",
) -> Finding:
    """The finding that a ratio is bounded from above or, if `below`, away from zero."""
    rise, sign = slope(sizes, ratios), -1 if below else 1
    broken = min(ratios) == 0 if below else max(ratios) == math.inf
    return Finding(
        check=check,
        quantity=quantity,
        at=f"{size} = {sizes[-1]:.4g}",
        measured=float(ratios[-1]),
        slope=rise,
        needs=f"slope ≥ −{FLAT}" if below else f"slope ≤ {FLAT}",
        holds=False if broken else None if rise is None else sign * rise <= FLAT,
        note=note,
    )


def of_order(
    check: str, quantity: str, sizes: list[int], order: float, side: Callable[[int], float]
) -> Finding:
    """The finding that side(j − 1) ≲ j^order, where j − 1 takes these sizes."""
    ratios = [side(terms) / (terms + 1) ** order for terms in sizes]
    finding = bounded(check, quantity, "j", [terms + 1 for terms in sizes], ratios)
    # A side that goes as (j − 1)^order, and not as j^order, adds this much to the slope.
    if finding.holds is False and (finding.slope or math.inf) < abs(order) / sizes[1]:
        return replace(finding, holds=None, note="rounding leaves only j too small to tell")
    return finding

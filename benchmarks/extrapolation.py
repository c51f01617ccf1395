"""Whether extrapolated limits hold the true exponent, on curves that no constant was chosen on."""

import itertools
from collections.abc import Iterator

import pandas as pd

from benchmarks.measuring import Figure
from benchmarks.rate_curves import METRICS, cubes

CURVES = 500
FIRST = 1000  # The constants of analysis/extrapolation.py were chosen on the studies 0 to 149.


def curves(is_long: bool) -> Iterator[dict[str, object]]:
    """Each is extrapolated, even if its limit could be computed."""
    for cells in cubes(FIRST, is_long):
        cells = cells.assign_coords(theory=cells.theory.str.replace('"limit"', '"hidden"'))
        for metric in (name for name in METRICS if name in cells):
            found = cells.invstore.rates(metric).squeeze()
            assert found.limit_method == "extrapolated"
            if found.claim.item().startswith("exact"):
                yield {
                    "group": (cells.prior_kind.item(), metric),
                    "inside": bool(found.limit_low <= found.predicted <= found.limit_high),
                    "half_width": float(found.limit_high - found.limit_low) / 2,
                    "verdict": found.verdict.item(),
                }


def measure() -> Iterator[Figure]:
    long, short = (pd.DataFrame(itertools.islice(curves(own), CURVES)) for own in (True, False))
    shares = 100 * long.groupby("group").inside.mean()
    yield Figure("to 10¹⁴: the interval holds it", 100 * long.inside.mean(), "%", at_least=95)
    yield Figure(f"the least, for {' and '.join(shares.idxmin())}", shares.min(), "%", at_least=90)
    yield Figure("median half-width", long.half_width.median(), "", at_most=0.015)
    for verdict in "slower", "faster":
        share = 100 * (short.verdict == verdict).mean()
        yield Figure(
            f"10² to 10⁵: {verdict}", share, "%", at_most=2 if verdict == "slower" else None
        )

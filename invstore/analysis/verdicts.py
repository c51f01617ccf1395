"""A prediction, judged by the limit of the exponent."""

from collections.abc import Mapping

import numpy as np
import xarray as xr


def verdicts(
    limit: xr.Dataset, theory: xr.Dataset, tolerance: float, obstacles: Mapping[str, xr.DataArray]
) -> tuple[xr.DataArray, xr.DataArray]:
    """With what would settle each one that is unsettled. An obstacle is named by its remedy."""
    is_power = theory["base"] == "n"
    predicted = theory["predicted"] - theory["log_power"].where(~is_power, 0)
    half_width = (limit["high"] - limit["low"]) / 2
    holds = (limit["low"] <= predicted) & (predicted <= limit["high"])
    # Where the exponent is right, a computed power of log n can still be wrong.
    excess = (limit["log_power"] - theory["log_power"]).where(holds & is_power & theory["has_logs"])
    is_blocked = _first(obstacles, "") != ""
    verdict = _first(
        {
            "no_theory": predicted.isnull(),
            "unsettled": is_blocked,
            "faster": (limit["low"] > predicted)
            | ((excess < -limit["log_margin"]) & theory["is_sharp"]),
            "slower": (limit["high"] < predicted) | (excess > limit["log_margin"]),
            "agrees": holds & (half_width <= tolerance),
        },
        "unsettled",
    )
    remedies = {
        "": verdict != "unsettled",
        **obstacles,
        "a larger tolerance": limit["is_computed"],
        "more seeds": limit["value"].notnull() & ~(limit["noise"] < half_width / 3),
    }
    return verdict, _first(remedies, "larger n")


def _first(cases: Mapping[str, xr.DataArray], otherwise: str) -> xr.DataArray:
    """For each curve, the name of the first case that holds."""
    conditions = xr.broadcast(*cases.values())
    names = np.select([c.values.ravel() for c in conditions], list(cases), otherwise)
    return conditions[0].copy(data=names.astype(object).reshape(conditions[0].shape))

"""The domain of a fit: what the user gives, or else what the operator lets the data suggest."""

import numpy as np
import pandas as pd

from invstore.engine.domains import Cube
from invstore.errors import InputError
from invstore.inference.columns import Column
from invstore.inference.request import Request
from invstore.inference.units import Axis, read_positions


def given_axes(x: list[Column], request: Request) -> list[Axis]:
    domain, per, spelling = request.domain, request.per, request.spelling
    sides = np.array(domain, object)
    if sides.shape not in ((2,), (1, 2), (len(x), 2)):
        raise InputError(f"domain must be a low and a high end for each axis, not {domain!r}.")
    axes = []
    for column, side in zip(x, np.broadcast_to(sides, (len(x), 2)), strict=True):
        low, high = read_positions(pd.Series(list(side), name="domain"), spelling)
        axes.append(Axis.between(str(column.name), low, high, per))
    return axes


def ranges(x: list[Column], per: str | None, margin: float = 0) -> list[Axis]:
    """From the least to the greatest of each column, and this share of that further."""
    axes = []
    for column in x:
        low, high = column.min(), column.max()
        if low == high:
            raise InputError(f"{column.name} is {low} in every row, so it explains nothing.")
        spare = margin * (high - low)
        axes.append(Axis.between(str(column.name), low - spare, high + spare, per))
    return axes


def regression_axes(x: list[Column], request: Request) -> list[Axis]:
    """Where the ends of the domain matter, they are never taken from the data's range."""
    operator, nature = request.operator, request.operator.nature
    if len(x) != operator.dimension:
        raise InputError(f"{operator.kind} has dimension {operator.dimension}, but x has {len(x)}.")
    is_cube = isinstance(operator.domain, Cube)
    if request.domain is not None:
        if not is_cube:
            raise InputError(f"{operator.kind} takes no domain: scale x to {operator.domain}.")
        axes = given_axes(x, request)
        if nature.radial and axes[0].low != 0:
            raise InputError(f"under {operator.kind} x is a radius, so the domain starts at 0.")
        return axes
    if nature.direct or (nature.unbounded and request.offset is None):
        return ranges(x, request.per)
    if all(column.dtype.kind == "f" for column in x):
        if not is_cube or all(0 <= c.min() < 0.2 and 0.8 < c.max() <= 1 for c in x):
            return [Axis(str(column.name)) for column in x]
        if nature.unbounded and x[0].min() == 0:
            return ranges(x, request.per)
    why = "the offset is y at its start" if nature.unbounded else f"{operator.kind} needs its ends"
    raise InputError(f"give the domain: {why}, which the data do not show.")

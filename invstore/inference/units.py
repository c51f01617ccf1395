"""Between a user's units and the engine's, in which x lies in [0, 1] and y is of order 1."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from invstore.engine.arrays import Floats
from invstore.engine.domains import Domain
from invstore.errors import InputError, suggestion
from invstore.inference.columns import Column, Spelling, positions
from invstore.inference.samples import axes_of

SECONDS = {"year": 365.25 * 86400, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_PER = SECONDS | {"month": SECONDS["year"] / 12, "week": 7 * SECONDS["day"]}
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Axis:
    """The stretch from `low` to `high`, which are numbers, dates or durations."""

    name: str
    low: Any = 0.0
    high: Any = 1.0
    per: str | None = None  # The unit in which dates and durations are counted.

    @classmethod
    def between(cls, name: str, low: Any, high: Any, per: str | None) -> Axis:
        """By default time is counted in the longest unit that fits twice."""
        if not low < high:
            raise InputError(f"the domain of {name} is empty: it runs from {low} to {high}.")
        if not isinstance(high - low, pd.Timedelta):
            return cls(name, float(low), float(high))
        seconds = (high - low) / pd.Timedelta(seconds=1)
        per = per or next((unit for unit, size in SECONDS.items() if 2 * size <= seconds), "second")
        if per not in _PER:
            raise InputError(f"per cannot be {per!r}. {suggestion(per, _PER)}")
        return cls(name, low, high, per)

    @property
    def unit(self) -> Any:
        return pd.Timedelta(seconds=_PER[self.per]) if self.per else 1

    @property
    def length(self) -> float:
        return float((self.high - self.low) / self.unit)

    @property
    def is_duration(self) -> bool:
        return isinstance(self.low, pd.Timedelta)

    def inward(self, column: Column) -> Floats:
        try:
            return np.asarray((column - self.low) / (self.high - self.low), float)
        except TypeError:
            raise InputError(
                f"{self.name} has values such as {self.low}, and not such as {column.iloc[0]}."
            ) from None

    def outward(self, u: Floats) -> Any:
        if not self.per:
            return self.low * (1 - u) + self.high * u
        span = self.high - self.low
        units: list[Any] = ["D", "s", "ms"]  # Rounded to the longest that changes little.
        step: Any = next((s for s in units if span > pd.Timedelta(2000, s)), "ns")
        steps = pd.to_timedelta(u * (span / pd.Timedelta(1, step)), step).round(step)
        return np.asarray((self.low + steps).where(u < 1, self.high))


class Quantity(NamedTuple):
    """A user's value is shift + factor × the engine's."""

    name: str
    factor: float = 1.0
    shift: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Where a function lives and what its values mean."""

    domain: Domain
    axes: tuple[Axis, ...]
    quantity: Quantity
    reach: float = 0.0  # How far past the domain it extends, as a share of each side.
    spelling: Spelling = field(default_factory=Spelling)

    def mesh(self, points: int) -> Floats:
        """An even grid over the smallest box that holds the domain, the last axis fastest."""
        inner = self.domain.lattice(np.linspace(0, 1, 5)).reshape(-1, self.domain.dimension)
        sides = np.linspace(inner.min(axis=0), inner.max(axis=0), points).T
        mesh = np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1).reshape(-1, len(sides))
        return mesh[:, 0] if len(sides) == 1 else mesh

    def grid(self, points: int) -> Floats:
        mesh = self.mesh(points)
        return mesh[self.domain.holds(mesh)]

    def frame(self, u: Floats) -> pd.DataFrame:
        return pd.DataFrame(dict(enumerate(self.outward(u)))).set_axis(
            [axis.name for axis in self.axes], axis=1
        )

    def inward(self, columns: list[Column]) -> Floats:
        """The engine's points, after checking that they are in the domain."""
        if len(columns) != len(self.axes):
            raise InputError(f"points have {len(self.axes)} coordinates here, not {len(columns)}.")
        u = np.column_stack([axis.inward(c) for axis, c in zip(self.axes, columns, strict=True)])
        for edge in (0, 1):
            u[np.abs(u - edge) < _ROUNDING] = edge
        u = u[:, 0] if len(columns) == 1 else u
        inside = self.domain.holds((u + self.reach) / (1 + 2 * self.reach))
        if not inside.all():
            point = ", ".join(str(column.iloc[int(inside.argmin())]) for column in columns)
            sides = ", ".join(f"{axis.name} from {axis.low} to {axis.high}" for axis in self.axes)
            raise InputError(f"the point {point} is outside the domain, which has {sides}.")
        return u

    def outward(self, u: Floats) -> list[Any]:
        columns = u.reshape(len(u), -1).T
        return [axis.outward(column) for axis, column in zip(self.axes, columns, strict=True)]

    def columns(self, at: Any, name: str = "at") -> list[Column]:
        """The points that a user gives, with dates spelt as in the data or as ISO 8601."""
        given = axes_of(at, name)
        if len(given) == 1 and len(given[0]) == len(self.axes) > 1:
            given = axes_of([list(at)], name)
        found = [read_positions(column, self.spelling) for column in given]
        if not len(found[0]) or any(column.isna().any() for column in found):
            raise InputError(f"{name} is empty or has a missing value.")
        return found


def read_positions(column: Column, spelling: Spelling) -> Column:
    is_iso = column.dtype.kind not in "fiu" and column.astype(str).str.match(r"\d{4}-\d\d").all()
    own = None if is_iso and "%Y-%d" not in (spelling.date_format or "") else spelling.date_format
    return positions(column.reset_index(drop=True), Spelling(date_format=own))

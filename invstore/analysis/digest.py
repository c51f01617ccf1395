"""Results as tables to read, and in words what a glance at them would miss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from invstore.analysis.curves import sizes
from invstore.analysis.frames import Table
from invstore.analysis.names import called

_LONG, _SHOWN = 12, 5  # Of an array that is longer than the first, so many places are shown.


class Estimate(NamedTuple):
    """The names of a variable's columns."""

    name: str
    error: str
    seeds: str


class Digest:
    """Of what `summary` or `compare` gives. With `metrics` only those are computed."""

    def __init__(self, result: xr.Dataset, metrics: Sequence[str] = ()) -> None:
        known = {
            name: Estimate(str(name), array.attrs["standard_error"], array.attrs["count"])
            for name, array in result.data_vars.items()
            if "standard_error" in array.attrs
        }
        (self._count,) = map(str, set(result.data_vars).difference(*known.values()))
        self.estimates = [known[name] for name in dict.fromkeys(metrics) or known]
        values = [name for estimate in self.estimates for name in estimate[:2]]
        self.result = result[[*values, self._count, *(e.seeds for e in self.estimates)]].compute()

    def notes(self, errors: bool = True) -> Iterator[str]:
        for name, error, count in self.estimates:
            seeds, is_sifted = self.result[count], self._sifted(count)
            if is_sifted.any():
                lost = (self.result[self._count] - seeds).where(is_sifted, 0).sum().item()
                yield f"Left out: {lost:,} missing values of {name}. See {count}."
            if odd := ((seeds > 0) & ~np.isfinite(self.result[name])).sum().item():
                cause = ", or a baseline of 0" if "baseline" in self.result.attrs else ""
                yield f"Not finite: {name} in {odd:,} of the rows, through infinite values{cause}."
            if errors and error != f"{name}_se":
                yield f"The standard error of {name} is {error}, since {name}_se is taken."
        if self._count != "count":
            yield f"The count of seeds is {self._count}, since count is taken."

    def trimmed(self, tables: Sequence[Table], errors: bool = True) -> list[Table]:
        """A variable's own count stays only where it tells more than the count of all."""
        dull, found = set[str](), []
        for table in tables:
            if own := [e for e in self.estimates if e.name in table.frame]:
                dull |= {e.seeds for e in own if not (table.inner or self._sifted(e.seeds).any())}
                dull |= {e.error for e in own if not errors}
                found.append(table._replace(frame=table.frame.drop(columns=dull, errors="ignore")))
        return found or list(tables)

    def _sifted(self, count: str) -> xr.DataArray:
        """A variable that no seed has is absent, as past an array's end, and not missing."""
        return (self.result[count] > 0) & (self.result[count] < self.result[self._count])


def omissions(cells: xr.Dataset, result: xr.Dataset) -> Iterator[str]:
    """What the curves behind a result of `rates` or `sample_size` leave out."""
    metric = result.attrs["metric"]
    missing, unusable = (
        result[called(result, name)].sum().item() for name in ("missing", "unusable")
    )
    if missing:
        yield f"Left out: {missing:,} missing values of {metric}."
    if unusable:
        yield f"Left out: {unusable:,} cells whose mean {metric} is infinite, zero or negative."
    if odd := np.setdiff1d(cells["n"], sizes(cells)).tolist():
        yield f"Left out: n = {', '.join(f'{n:g}' for n in odd)}, for want of a finite logarithm."


def thinned(table: Table) -> Table:
    """With a few evenly spaced rows of each long array, its first and last among them."""
    if not table.inner:
        return table
    outer = [table.frame[key] for key in table.keys if key not in table.inner]
    arrays = table.frame.groupby(outer or np.zeros(len(table.frame)), dropna=False, observed=True)
    place, last = arrays.cumcount(), arrays.transform("size") - 1
    nearest = (place * (_SHOWN - 1) / last.clip(lower=1)).round()
    kept = (last < _LONG) | (place == (nearest * last / (_SHOWN - 1)).round())
    return table._replace(frame=table.frame[kept])

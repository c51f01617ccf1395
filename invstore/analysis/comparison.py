"""Ratios to a baseline, with the standard error that pairing by seed allows."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from invstore.analysis.curves import along, groups, parameters
from invstore.analysis.keys import owners
from invstore.analysis.moments import moments
from invstore.analysis.selection import matches
from invstore.analysis.variables import described, done, estimated, long_name
from invstore.errors import InputError

type Baseline = str | Mapping[str, Any]


def compare(cells: xr.Dataset, baseline: Baseline) -> xr.Dataset:
    wanted = dict(baseline) if isinstance(baseline, Mapping) else {"prior": baseline}
    cells = along(cells, "seed")
    for name in set(wanted) & set(cells.coords):
        cells = along(cells, name)
    base = _partners(cells, wanted)
    result = {}
    for name in estimated(cells):
        ratio, se = _ratio(cells[name], base[name])
        result[name] = described(ratio, f"{long_name(cells[name])}, ratio to the baseline")
        result[f"{name}_se"] = described(se, f"{long_name(cells[name])}, standard error of ratio")
    result["count"] = described((done(cells) & done(base)).sum("seed"), "seeds that both have")
    label = ", ".join(f"{name}={value}" for name, value in wanted.items())
    return xr.Dataset(result, attrs=cells.attrs | {"baseline": label})


def _ratio(own: xr.DataArray, base: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """R = mean(own)/mean(base) over the seeds that both have, and its error by the delta method."""
    a, b = moments(own.where(base.notnull())), moments(base.where(own.notnull()))
    scale = b.mean.where(b.mean != 0)
    ratio = a.mean / scale
    # The variance of own − R·base, from three that need no knowledge of R and so only one pass.
    variance = (1 - ratio) * (a.se**2 - ratio * b.se**2) + ratio * moments(own - base).se ** 2
    return ratio, variance.clip(min=0) ** 0.5 / abs(scale)


def _partners(cells: xr.Dataset, wanted: dict[str, Any]) -> xr.Dataset:
    """In each cell's place, that of the baseline which agrees with it in everything else."""
    dimension, chosen = _chosen(cells, wanted)
    table, key = parameters(cells, dimension), owners(cells)
    free = {key[name] for name in wanted}
    group = groups(table[[name for name in table if key[str(name)] not in free]])
    if np.bincount(group[chosen]).max() > 1:
        rivals = table[chosen & (group == np.bincount(group[chosen]).argmax())]
        telling = [str(name) for name in rivals if rivals[name].nunique(dropna=False) > 1]
        raise InputError(
            f"{len(rivals)} baselines match {wanted}. "
            f"Choose one, with a dict that also gives {' or '.join(telling or [str(dimension)])}."
        )
    partner = np.full(group.max() + 1, -1)
    partner[group[chosen]] = np.flatnonzero(chosen)
    bare = cells.drop_vars(list(cells.coords))
    base = bare.isel(
        {dimension: np.where(partner[group] < 0, np.arange(group.size), partner[group])}
    )
    return base.where(xr.DataArray(partner[group] >= 0, dims=[dimension]))


def _chosen(cells: xr.Dataset, wanted: dict[str, Any]) -> tuple[Hashable, Any]:
    """The dimension along which the baseline lies, and where."""
    chosen = xr.Variable((), True)
    for name, value in wanted.items():
        chosen = chosen & matches(cells, name, [value])
    if chosen.ndim != 1 or chosen.dims == ("seed",):
        raise InputError(f"a baseline is a label on one dimension, such as prior, not {wanted}.")
    if not chosen.any():
        raise InputError(f"nothing matches all of the baseline {wanted}.")
    return chosen.dims[0], chosen.values

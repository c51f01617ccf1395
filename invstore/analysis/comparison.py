"""Ratios to a baseline, with the standard error that pairing by seed allows."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from invstore.analysis.curves import groups, parameters
from invstore.analysis.keys import owners
from invstore.analysis.moments import Moments, moments
from invstore.analysis.names import DERIVED
from invstore.analysis.selection import has, matches
from invstore.analysis.summary import estimates
from invstore.analysis.variables import along, array_dimensions, described, done, metrics
from invstore.errors import InputError

type Baseline = str | float | Mapping[str, Any]


def compare(cells: xr.Dataset, baseline: Baseline) -> xr.Dataset:
    wanted = dict(baseline) if isinstance(baseline, Mapping) else _located(cells, baseline)
    cells = along(cells, "seed")
    for name in set(wanted) & set(cells.coords):
        cells = along(cells, name)
    base = _partners(cells, wanted)
    ratios = {name: _ratio(cells[name], base[name]) for name in metrics(cells)}
    count = described((done(cells) & done(base)).sum("seed"), "seeds that both have")
    result = estimates(cells, ratios, count, "ratio to the baseline", "standard error of ratio")
    return result.assign_attrs(baseline=", ".join(f"{k}={value}" for k, value in wanted.items()))


def _located(cells: xr.Dataset, label: str | float) -> dict[str, Any]:
    """The key that has this label, a prior before any other. Or else it is `key=label`."""
    others = ("seed", "configuration", *DERIVED, *array_dimensions(cells))
    keys = [name for name, key in owners(cells).items() if name == key and name not in others]
    varying = [key for key in keys if np.unique(cells[key]).size > 1]
    holders = [key for key in keys if has(cells, key, label)]
    if "prior" in holders:
        return {"prior": label}
    if len(holders := [key for key in holders if key in varying] or holders) > 1:
        choices = " or ".join(f"{key}={label}" for key in holders)
        raise InputError(f"several keys have the label {label}. Write {choices}.")
    if holders:
        return {holders[0]: label}
    if written := re.fullmatch(r"\s*(\w+)\s*=\s*(.+)", str(label)):
        return {written[1]: written[2]}
    if "prior" in varying or len(varying) == 1:
        return {"prior" if "prior" in varying else varying[0]: label}  # Its refusal lists them.
    hint = f"Write key=label, with one of {', '.join(varying)}." if varying else "No key varies."
    raise InputError(f"no key has the label {label}. {hint}")


def _ratio(own: xr.DataArray, base: xr.DataArray) -> Moments:
    """R = mean(own)/mean(base) over the seeds that both have, and its error by the delta method."""
    a, b = moments(own.where(base.notnull())), moments(base.where(own.notnull()))
    scale = b.mean.where((b.mean != 0) & (abs(b.mean) < np.inf))
    ratio = a.mean / scale
    # An infinite value has left its mean without an error, and must not meet another here.
    change = moments(own - base.where(abs(base) < np.inf))
    r = ratio.where(abs(ratio) < np.inf)
    # The variance of own − R·base, from three that need no knowledge of R and so only one pass.
    variance = (1 - r) * (a.se**2 - r * b.se**2) + r * change.se**2
    return Moments(a.seeds, ratio, variance.clip(min=0) ** 0.5 / abs(scale))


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
    if chosen.ndim != 1 or chosen.dims[0] in ("seed", *array_dimensions(cells)):
        raise InputError(f"a baseline is a label on one dimension, such as prior, not {wanted}.")
    if not chosen.any():
        raise InputError(f"nothing matches all of the baseline {wanted}.")
    return chosen.dims[0], chosen.values

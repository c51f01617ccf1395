"""What tells the curves of a dataset apart, in the words of a legend."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from invstore.analysis.curves import parameters
from invstore.analysis.keys import owners

_ALWAYS = ("prior", "beta")


def keys(settings: xr.DataArray) -> pd.DataFrame:
    """A row for each element, in order, and a column for each key that varies, prior and beta."""
    table = pd.DataFrame(index=pd.RangeIndex(settings.size))
    places = np.indices(settings.shape).reshape(settings.ndim, settings.size)
    for dimension, place in zip(settings.dims, places, strict=True):
        for name, labels in _labels(settings, dimension).items():
            table[name] = labels.to_numpy()[place]
    for name in _ALWAYS:
        if name in settings.coords and not settings[name].dims:
            table[name] = settings[name].item()
    return table[[name for name in table if name in _ALWAYS or table[name].nunique(False) > 1]]


def main_key(table: pd.DataFrame) -> str | None:
    """What a study most likely compares: priors, or else its first key of text, or its first."""
    varying = [str(name) for name in table if table[name].nunique(False) > 1]
    texts = [name for name in varying if table[name].dtype.kind not in "iuf"]
    return next(iter([*({"prior"} & set(table)), *texts, *varying]), None)


def caption(row: pd.Series[Any], names: Sequence[str]) -> str:
    """Such as `laplace, β = 2`."""
    return ", ".join(_term(name, row[name]) for name in names if pd.notna(row[name]))


def _term(name: str, value: Any) -> str:
    if name in ("model", "operator", "prior") and isinstance(value, str):
        return value
    return f"{ {'beta': 'β', 'sigma': 'σ'}.get(name, name) } = {spelled(value)}"


def spelled(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _labels(settings: xr.DataArray, dimension: Hashable) -> pd.DataFrame:
    """A cube has labels. A query has kinds, which get the parameters that tell them apart."""
    if dimension in settings.coords and not isinstance(
        settings.indexes.get(dimension), pd.MultiIndex
    ):
        return pd.DataFrame({dimension: settings[dimension].values})
    table = parameters(settings.to_dataset(name="_"), dimension)
    labels = pd.DataFrame(index=table.index)
    owner = owners(settings)
    for key in map(str, table):
        if owner[key] == key or owner[key] not in table:
            own = [name for name in map(str, table) if name != key and owner[name] == key]
            labels[key] = _variants(table, key, own) if own else table[key]
    if labels.columns.empty or labels.duplicated().any():
        labels[dimension] = labels.index
    return labels


def _variants(table: pd.DataFrame, part: str, own: list[str]) -> pd.Series[Any]:
    labels = table[part].to_dict()
    for kind, rows in table.groupby(part)[sorted(own)]:
        telling = rows.loc[:, rows.nunique(dropna=False) > 1]
        for index, row in telling.replace("", np.nan).iterrows():
            given = [f"{str(k)[len(part) + 1 :]}={spelled(v)}" for k, v in row.dropna().items()]
            labels[index] = f"{kind}({', '.join(given)})" if given else kind
    return pd.Series(labels)

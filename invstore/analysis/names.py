"""A user's keys and variables keep their names, and a result whose name is taken gives way."""

from collections.abc import Container, Hashable

import xarray as xr

from invstore.analysis.predictions import PREDICTIONS

# These follow from a configuration, or say where it was found. They tell no two apart.
DERIVED = (*PREDICTIONS, "experiment", "revision", "label")
_MARK = "key:"


def free(name: str, taken: Container[Hashable]) -> str:
    """The name, with as many `_` after it as it needs to be new."""
    while name in taken:
        name += "_"
    return name


def names_in(data: xr.Dataset | xr.DataArray) -> set[str]:
    variables = data.variables if isinstance(data, xr.Dataset) else data.coords
    return set(map(str, [*variables, *data.dims]))


def called(result: xr.Dataset, name: str) -> str:
    """What this variable of `rates` or `sample_size` is called beside the result's keys."""
    return free(name, {*result.coords, *result.dims})


def marked(name: Hashable) -> str:
    """What a key is called while it is set aside."""
    return str(name) if name in ("n", "seed", *DERIVED) else f"{_MARK}{name}"


def unmarked(name: Hashable) -> str:
    return str(name).removeprefix(_MARK)


def aside[T: (xr.Dataset, xr.DataArray)](data: T) -> T:
    """With the keys out of the way, so that a computation may use any name for its own things."""
    return data.rename({name: marked(name) for name in {*data.coords, *data.dims}})


def restored[T: (xr.Dataset, xr.DataArray)](result: T) -> T:
    """With the keys under their own names again."""
    names = names_in(result)
    keys = {name: unmarked(name) for name in names if name.startswith(_MARK)}
    taken = names | set(keys.values())
    yielding = {name: free(name, taken) for name in names & set(keys.values())}
    return result.rename(yielding).rename(keys)

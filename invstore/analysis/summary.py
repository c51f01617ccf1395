"""Means over seeds, with their Monte Carlo standard errors."""

import xarray as xr

from invstore.storage.cube import Status


def summary(cube: xr.Dataset) -> xr.Dataset:
    cube = along(cube, "seed")
    result = {}
    for name in metrics(cube):
        values = cube[name]
        long_name = values.attrs.get("long_name", name)
        count, mean = count_and_mean(values)
        variance = ((values - mean) ** 2).sum("seed") / (count - 1).where(count > 1)
        result[name] = described(mean, f"{long_name}, mean over seeds")
        result[f"{name}_se"] = described((variance / count) ** 0.5, f"{long_name}, standard error")
    if "status" in cube:
        done = cube["status"] == Status.DONE
    else:
        done = cube[metrics(cube)].to_dataarray().notnull().any("variable")
    result["count"] = described(done.sum("seed"), "seeds with a result")
    return xr.Dataset(result, attrs=cube.attrs)


def metrics(cube: xr.Dataset) -> list[str]:
    return [str(name) for name in cube.data_vars if name != "status"]


def count_and_mean(values: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Over the seeds that have a value. The mean of none is NaN."""
    count = values.count("seed")
    return count, values.sum("seed") / count.where(count > 0)


def along(cube: xr.Dataset, dimension: str) -> xr.Dataset:
    """The cube with this dimension, which selecting a single label removes."""
    return cube if dimension in cube.dims else cube.expand_dims(dimension, axis=-1)


def described(array: xr.DataArray, long_name: str) -> xr.DataArray:
    return array.drop_attrs(deep=False).assign_attrs(long_name=long_name)

"""A dataset as NetCDF or as Zarr, in the forms that programs other than xarray can read."""

import json
import re
import unicodedata
from pathlib import Path

import xarray as xr
from dask.delayed import Delayed

from invstore.errors import InputError
from invstore.storage.names import EXACT_NAME, folder_substitutes, substitutes

_MOST_DIMENSIONS = 32  # In HDF5 and in tensorstore.


def write_netcdf(cells: xr.Dataset, path: Path) -> None:
    cells = _renamed(_regular(cells), substitutes(_names(cells), _is_netcdf_name))
    _here(cells.to_netcdf(path, engine="h5netcdf", compute=False))


def write_zarr(cells: xr.Dataset, path: Path) -> None:
    """Format 2, which more readers know than the published cube's 3."""
    cells = _renamed(_regular(cells), folder_substitutes(_names(cells), path.parent))
    # netCDF-C knows neither truth values nor any text but bytes of a fixed length, and it may have
    # been built without compressors. The attributes tell xarray how to turn both back.
    flags = {name: array for name, array in cells.variables.items() if array.dtype == bool}
    cells.update(
        {n: (a.dims, a.data.astype("i1"), a.attrs | {"dtype": "bool"}) for n, a in flags.items()}
    )
    encoding = {
        name: {"compressors": None} | ({"dtype": "S1"} if array.dtype.kind in "OTU" else {})
        for name, array in cells.variables.items()
    }
    _here(cells.to_zarr(path, zarr_format=2, consolidated=True, encoding=encoding, compute=False))
    # netCDF-C would show the escape of τ as u03c4.
    for file in (*path.rglob(".zattrs"), path / ".zmetadata"):
        text = json.dumps(json.loads(file.read_bytes()), ensure_ascii=False)
        file.write_bytes(text.encode(errors="backslashreplace"))


def _names(cells: xr.Dataset) -> set[str]:
    return set(map(str, [*cells.variables, *cells.dims]))


def _is_netcdf_name(name: str) -> bool:
    """By the NetCDF User's Guide, "Permitted Characters in NetCDF Names"."""
    is_plain = name.isprintable() and unicodedata.is_normalized("NFC", name)
    return is_plain and len(name.encode()) < 256 and bool(re.fullmatch(r"\w[^/]*(?<! )", name))


def _renamed(cells: xr.Dataset, others: dict[str, str]) -> xr.Dataset:
    cells = cells.rename(others)
    for name, other in others.items():
        if other in cells.variables:
            cells[other].attrs[EXACT_NAME] = name
    return cells


def _regular(cells: xr.Dataset) -> xr.Dataset:
    """With even chunks, which a selection may have lost, and its text in memory."""
    if (most := max((v.ndim for v in cells.variables.values()), default=0)) > _MOST_DIMENSIONS:
        raise InputError(
            f"the dataset has {most} dimensions, and this format holds {_MOST_DIMENSIONS}. Export "
            "a table, or drop the dimensions that have one label with ds.squeeze()."
        )
    even = {name: max(sizes) for name, sizes in cells.unify_chunks().chunksizes.items()}
    regular = cells.chunk(even).drop_encoding()
    for variable in regular.variables.values():
        if variable.dtype.kind in "OTU":
            variable.load()
    return regular


def _here(writing: Delayed) -> None:
    """In this process even beside a cluster, whose workers may not see the file."""
    writing.compute(scheduler="threads")

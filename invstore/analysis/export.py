"""A dataset in the formats that R and Julia read, and its declaration as TOML."""

import importlib.util
import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd
import tomli_w
import xarray as xr

from invstore.analysis.arrays import write_netcdf, write_zarr
from invstore.analysis.frames import rows
from invstore.analysis.writing import written
from invstore.declaration.arrays import unpack
from invstore.errors import InputError
from invstore.text import inert


def export(cells: xr.Dataset, path: str | os.PathLike[str], form: str | None = None) -> None:
    """In the format that the suffix names. A path that has none needs `form`."""
    suffix = Path(path).suffix.lower()
    named = next((name for name, f in _FORMATS.items() if suffix in f.suffixes), None)
    if not (named or (form and not suffix)) or (named and form and named != form):
        allowed = [f.suffixes[0] for name, f in _FORMATS.items() if form in (None, name)]
        raise InputError(f"{path} must end in {' or '.join(allowed)}.")
    chosen = _FORMATS[str(named or form)]
    if 0 in cells.sizes.values():
        raise InputError("the dataset has no cell.")
    _require(chosen.needs, str(named or form))
    stacked = [d for d in cells.dims if isinstance(cells.indexes.get(d), pd.MultiIndex)]
    with written(path) as draft:
        chosen.write(cells.reset_index(stacked), draft)


def _require(packages: tuple[str, ...], form: str) -> None:
    missing = [name for name in packages if not importlib.util.find_spec(name)]
    if "h5py" in missing and sys.version_info >= (3, 15):
        raise InputError(
            "netcdf needs h5py, which has no build for Python 3.15 yet. Export to .zarr, which "
            "netCDF's own library also reads, or use Python 3.14 with the export extra."
        )
    if missing:
        raise InputError(f"{form} needs more: pip install {' '.join(missing)}")


def declaration(cells: xr.Dataset) -> str:
    """As TOML, which declares the same experiment again."""
    if "declaration" not in cells.attrs:
        raise InputError("the dataset has no declaration. Only an opened experiment has one.")

    def refuse(_: str) -> list[Any]:
        command = f"invstore export {cells.attrs['name']} --format toml"
        raise InputError(f"the declaration has a long array that only the store holds: {command}")

    return toml(unpack(json.loads(cells.attrs["declaration"]), refuse))


def toml(table: dict[str, Any]) -> str:
    try:
        text = tomli_w.dumps(table)
    except TypeError:
        raise InputError("the declaration has a null, which TOML cannot hold.") from None
    # A list of numbers goes on one line, as people write it.
    return re.sub(
        r"\[\n((?: +[-+.\de]+,\n)+)\]", lambda m: f"[{' '.join(m[1].split())[:-1]}]", text
    )


def write_csv(cells: xr.Dataset, file: TextIO) -> None:
    """Most columns repeat a few values, so each is spelled once, which pandas does not do."""
    for number, table in enumerate(rows(cells)):
        if number == 0:
            file.write(",".join(map(_field, table.columns)) + "\n")
        columns = []
        for _, column in table.items():
            codes, values = pd.factorize(column)
            spell = repr if column.dtype.kind in "iuf" else _field
            columns.append(np.array([*map(spell, values.tolist()), ""], object)[codes])
        file.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))


def _field(value: object) -> str:
    text = str(inert(value))
    return '"' + text.replace('"', '""') + '"' if re.search('[",\r\n]', text) else text


def _csv(cells: xr.Dataset, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(cells, file)


def _parquet(cells: xr.Dataset, path: Path) -> None:
    import pyarrow as arrow
    from pyarrow import parquet

    tables = (arrow.Table.from_pandas(table, preserve_index=False) for table in rows(cells))
    first = next(tables)
    fields = [
        field.with_type(arrow.string()) if arrow.types.is_dictionary(field.type) else field
        for field in first.schema
    ]
    schema = arrow.schema(fields, {name: str(value) for name, value in cells.attrs.items()})
    with parquet.ParquetWriter(path, schema) as writer:
        writer.write_table(first.cast(schema))
        for table in tables:
            writer.write_table(table.cast(schema))


def _toml(cells: xr.Dataset, path: Path) -> None:
    path.write_text(declaration(cells), encoding="utf-8")


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    write: Callable[[xr.Dataset, Path], None]
    needs: tuple[str, ...] = ()


_FORMATS = {
    "csv": _Format((".csv",), _csv),
    "parquet": _Format((".parquet", ".pq"), _parquet, ("pyarrow",)),
    "netcdf": _Format((".nc", ".nc4", ".netcdf"), write_netcdf, ("h5netcdf", "h5py")),
    "zarr": _Format((".zarr",), write_zarr),
    "toml": _Format((".toml",), _toml),
}

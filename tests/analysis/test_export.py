import importlib.util
import json
import subprocess
import sys
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from packaging.requirements import Requirement

from invstore import InputError, Store
from tests.analysis.cubes import HOSTILE, STUDY, as_query, cube, store

TABLES = {"csv": lambda path: pd.read_csv(path, engine="pyarrow"), "parquet": pd.read_parquet}
NEEDS_H5PY = pytest.mark.skipif(sys.version_info >= (3, 15), reason="h5py has no build for 3.15")
ARRAYS = [pytest.param("nc", "h5netcdf", marks=NEEDS_H5PY), ("zarr", "zarr")]


@pytest.mark.parametrize("form", TABLES)
def test_a_table_has_each_cell_once_with_its_labels_and_every_digit(form, tmp_path):
    cells = store().open("half").chunk(prior=2, seed=17)
    cells.invstore.export(tmp_path / f"cells.{form}")
    table = TABLES[form](tmp_path / f"cells.{form}").set_index(list(cells.error.dims))
    expected = cells.to_dataframe(cells.error.dims)
    assert len(table) == len(expected)
    table = table.loc[expected.index]
    for name in ("error", "covered", "prior_smoothness", "operator", "sigma"):
        np.testing.assert_array_equal(table[name], expected[name])
    assert list(table.status) == [["pending", "done"][flag] for flag in expected.status]


@pytest.mark.parametrize("form", TABLES)
def test_labels_stay_text_and_none_is_a_formula_in_csv(form, tmp_path):
    store().open("labels").invstore.summary().invstore.export(tmp_path / f"means.{form}")
    expected = [f"'{label}" if (form, label[0]) == ("csv", "=") else label for label in HOSTILE]
    assert list(TABLES[form](tmp_path / f"means.{form}").prior.unique()) == expected


@pytest.mark.parametrize("form", TABLES)
def test_a_query_has_no_row_for_a_seed_that_was_not_declared(form, tmp_path):
    query = as_query(cube(seeds=20))
    query["status"] = query.status.where((query.seed < 3) | (query.prior == "a"), 4)
    query.invstore.export(tmp_path / f"query.{form}")
    counts = TABLES[form](tmp_path / f"query.{form}").prior.value_counts()
    assert counts.to_dict() == {"a": 18 * 20, "b": 18 * 3}


@pytest.mark.parametrize(("suffix", "engine"), ARRAYS)
def test_an_array_format_gives_back_a_selection_and_its_rates(suffix, engine, tmp_path):
    cells = store().open("labels").chunk(prior=2).isel(prior=[0, 2, 3, 5])
    for name, dataset in {"cells": cells, "rates": cells.invstore.rates()}.items():
        dataset.invstore.export(tmp_path / f"{name}.{suffix}")
        with xr.open_dataset(tmp_path / f"{name}.{suffix}", engine=engine) as back:
            xr.testing.assert_equal(back, dataset)
            assert back.attrs == dataset.attrs


def test_zarr_has_only_the_types_that_netcdf_c_and_tensorstore_read(tmp_path):
    cells = cube(labels=["τé", "b"]).assign_coords(model="régression")
    cells = cells.assign(large=cells.radius > 0.01)
    cells.invstore.export(path := tmp_path / "cells.zarr")
    for file in path.glob("*/.zarray"):
        array = json.loads(file.read_text())
        assert array["dtype"][:2] in ("<f", "<i", "|i", "|S")
        assert (array["compressor"], array["filters"]) == (None, None)
    assert (path / "prior" / "0").read_bytes() == "τé".encode() + b"b\0\0\0"
    back = xr.open_zarr(path)
    xr.testing.assert_identical(back, cells)
    assert (back.prior.values.tolist(), back.large.dtype) == (["τé", "b"], bool)


@pytest.mark.parametrize(("suffix", "engine"), ARRAYS)
def test_an_array_format_has_every_name_or_says_what_it_was(suffix, engine, tmp_path):
    names = ["R", "r", "P(x>0)", "a/b", "nul", "last ", "k" * 300]
    cells = xr.Dataset({name: (("N", "n"), [[i]]) for i, name in enumerate(names)})
    cells.assign_coords(N=[7], n=[8]).invstore.export(tmp_path / f"cells.{suffix}")
    with xr.open_dataset(tmp_path / f"cells.{suffix}", engine=engine) as back:
        found = {v.attrs.get("exact_name", name): v.item() for name, v in back.variables.items()}
        assert found == {name: i for i, name in enumerate(names)} | {"N": 7, "n": 8}
        assert {"r", "n", "a_b"} < {*back.variables}


@pytest.mark.parametrize(
    ("python", "message"),
    [((3, 14), "pip install h5netcdf h5py"), ((3, 15), r"no build for Python 3\.15.*\.zarr")],
)
def test_netcdf_without_h5py_says_what_to_do(python, message, tmp_path, monkeypatch):
    cells = cube()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setattr(sys, "version_info", python)
    with pytest.raises(InputError, match=message):
        cells.invstore.export(tmp_path / "cells.nc")


def test_the_exported_declaration_is_the_same_experiment(tmp_path):
    own = Store(tmp_path)
    priors = [
        {"kind": "gaussian", "smoothness": [1e-3, "beta"]},
        {"kind": "gaussian", "label": "τ"},
    ]
    priors[1]["smoothness"] = 3
    first = own.declare(STUDY | {"description": 'a "b"\n[\n    1,\n]\\', "prior": priors})
    own.open("study").invstore.export(tmp_path / "other.toml")
    assert own.declare(tmp_path / "other.toml") == first
    assert "beta = [0.5, 1, 2]\n" in (tmp_path / "other.toml").read_text(encoding="utf-8")


def test_an_export_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "old.toml").write_text("kept")
    with pytest.raises(InputError, match="no declaration"):
        cube().invstore.export(tmp_path / "old.toml")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cells.xlsx", r"must end in \.csv or"),
        ("folder.zarr", "exists"),
        ("file/cells.csv", "cannot be written"),
        ("cells.parquet", "pip install pyarrow"),
    ],
)
def test_what_cannot_be_written_is_refused(name, message, tmp_path, monkeypatch):
    (tmp_path / "folder.zarr").mkdir()
    (tmp_path / "file").touch()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=message):
        cube().invstore.export(tmp_path / name)


def install(name, folder):
    """Links a distribution into the folder, with what it requires and nothing more."""
    distribution = metadata.distribution(name)
    for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
        if not (folder / top).exists():
            (folder / top).symlink_to(distribution.locate_file(top))
    for needed in map(Requirement, distribution.requires or []):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            install(needed.name, folder)


def test_a_published_cube_opens_with_only_xarray_and_zarr(tmp_path):
    for name in ("xarray", "zarr"):
        install(name, tmp_path)
    script = f"""
import xarray
cube = xarray.open_zarr({str(store().run("labels").path)!r})
print(*cube.prior.values, int(cube.error.sel(prior="<b>", n=100).count()), cube.error.chunks)
"""
    command = [sys.executable, "-S", "-E", "-Werror", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stderr, done.stdout.split()) == ("", [*HOSTILE, "3", "None"])


def test_csv_quotes_what_would_break_a_row(tmp_path):
    labels = ['a, "b"', "c\nd", "τ"]
    cube([0.2] * 3, labels=labels).invstore.export(tmp_path / "cells.csv")
    assert list(pd.read_csv(tmp_path / "cells.csv").prior.unique()) == labels

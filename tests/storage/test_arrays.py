"""Arrays as results: from what a function returns to the lazy cube and the published one."""

import dataclasses
import itertools
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

from invstore import DamageError, InvstoreError
from invstore.execution.returns import Tray, variables
from invstore.storage import lazy
from invstore.storage.cube import Cube
from invstore.storage.files import Folder
from invstore.storage.recall import recall
from tests.storage.writer import Writer

NAN = np.nan


def model(rng, prior, beta, n):
    """Never called."""


class Cells(Writer):
    """Commits what a function might have returned, for n = 1, 2, 3."""

    def __init__(self, store, seeds=4):
        study = {"name": "own", "model": model, "prior": "p", "beta": 1, "n": [1, 2, 3]}
        super().__init__(store, study | {"seeds": seeds})
        self.files = Folder(store.path / "results")

    def put(self, returned):
        """Takes a dict from (n, seed)."""
        trays = {own: Tray() for own in self.ids}
        for (n, seed), cell in sorted(returned.items()):
            trays[self.ids[n - 1]].add(np.array([seed]), variables(cell))
        self.run.commit([r for own, tray in trays.items() for r in tray.results(own, 1.0)])
        return self

    def open(self):
        return self.store.open("own").isel(prior=0, beta=0)


def along(name, labels, values):
    return xr.DataArray(values, {name: labels})


def random_cell(rng):
    rows, columns = rng.permutation(list("abcd"))[: rng.integers(1, 4)], rng.permutation(5)[:2] / 4
    table = xr.DataArray(rng.normal(size=(len(rows), 2)), {"row": rows, "column": columns})
    return {
        "number": rng.normal(),
        "vector": rng.normal(size=rng.integers(1, 7)),
        "table": [None, table, table.T][rng.integers(3)],
    }


@pytest.mark.parametrize("seeds", [list(range(6)), [0, 2, 3, 9, 10, 40]])
def test_each_number_reads_back_under_its_label(store, monkeypatch, seeds):
    monkeypatch.setattr("invstore.storage.shards.BLOCK_ROWS", 4)
    monkeypatch.setattr("invstore.storage.cube._TILE_CELLS", 16 if seeds[1] == 1 else 100)
    rng, cells = np.random.default_rng(seeds), Cells(store, seeds)
    places = rng.permutation(list(itertools.product([1, 2, 3], seeds)))[:15].tolist()
    returned = {tuple(place): random_cell(rng) for place in places}
    for some in itertools.batched(returned.items(), 5, strict=True):
        cells.put(dict(some))
    before = cells.open()
    assert store.gc(grace=0).removed == 3
    cube = cells.open().compute()
    xr.testing.assert_identical(pickle.loads(pickle.dumps(before)), cube)
    assert cube.table.dims == ("n", "seed", "column", "row")
    for (n, seed), cell in returned.items():
        own, size = cube.sel(n=n, seed=seed), cell["vector"].size
        assert_array_equal(own.vector[:size], cell["vector"])
        assert (own.number, own.vector.count()) == (cell["number"], size)
        if (table := cell["table"]) is not None:
            assert_array_equal(own.table.sel(table.coords).transpose(*table.dims), table)
    assert cube.table.count() == sum(
        c["table"].size for c in returned.values() if c["table"] is not None
    )
    for key in np.s_[1, 2:, ::-2, 1], np.s_[:, [4, 0], 1:3], np.s_[..., :0]:
        assert_array_equal(cells.open().table[key], cube.table.values[key])

    wanted = dict.fromkeys(cells.ids, np.array(seeds[1:]))
    recalled = {
        (cells.ids.index(result.configuration) + 1, seed): (result, place)
        for result in recall(cells.files, cells.snapshot(), wanted)
        for place, seed in enumerate(result.seeds)
    }
    assert recalled.keys() == {place for place in returned if place[1]}
    for key, (result, place) in recalled.items():
        for name, value in returned[key].items():
            assert_array_equal(result.values[name][place], np.array(value, float), strict=True)
        if (table := returned[key]["table"]) is not None:
            labels = [
                (name, tuple(index)) for name in table.dims for index in [table.indexes[name]]
            ]
            assert [(axis.name, axis.labels) for axis in result.axes["table"]] == labels


def test_plain_xarray_reads_published_arrays_and_zarr_reads_a_segments(store):
    cell = {"a": [1, 2], "b": pd.Series({"u": 3, "v": 4}), "c": None}
    cells = Cells(store).put({(1, 0): cell, (2, 1): cell | {"a": [5]}})
    cube = store.open("own")
    xr.testing.assert_identical(xr.open_zarr(cells.publish()), cube)
    assert cube.b.dims == ("prior", "beta", "n", "seed", "b_dim_0")
    assert (cube.a_dim_0.values.tolist(), cube.b_dim_0.values.tolist()) == ([0, 1], ["u", "v"])
    assert (cube.c.dims, cube.c.count()) == (cube.status.dims, 0)
    (packed,) = store.path.rglob("arrays")
    assert zarr.open_array(packed, mode="r")[:, 0].tolist() == [1, 2, 5, 3, 4, 3, 4]
    assert not store.verify()


def test_a_cube_has_the_labels_of_its_own_cells_only(store):
    returned = {
        (n, seed): {"a": along("x", [n, 10 + seed], [n, seed])}
        for n in (1, 2)
        for seed in (0, 1, 2)
    }
    Cells(store).put(returned)
    assert store.open("own").x.values.tolist() == [1, 2, 10, 11, 12]
    found = store.query(n=2, seed=[0, 2])
    assert found.x.values.tolist() == [2, 10, 12]
    assert_array_equal(found.a, [[[2, 0, NAN], [2, NAN, 2]]])


def test_labels_keep_their_order_if_all_cells_agree(store):
    cell = {"a": along("x", [3, 1, 2], [30, 10, 20]), "b": along("x", [3, 1, 2], [3, 1, 2])}
    cube = Cells(store).put({(1, 0): cell, (2, 0): cell}).open()
    assert cube.x.values.tolist() == [3, 1, 2]
    assert_array_equal((cube.a / cube.b)[:2, 0], 10)


@pytest.mark.parametrize("missing", [None, NAN, [], pd.Series([], dtype=float)])
def test_a_missing_array_is_nan_in_any_segment(store, missing):
    cells = Cells(store).put({(1, 0): {"a": missing}})
    assert cells.open().a.dims == ("n", "seed")
    cube = cells.put({(1, 1): {"a": along("x", [5], [1])}, (1, 2): {"a": missing}}).open()
    assert list(cube) == ["a", "status"]
    assert_array_equal(cube.a[0], [[NAN], [1], [NAN], [NAN]])


@pytest.mark.parametrize("other", [7, [7], along("y", [5], [7]), xr.DataArray([7], dims="x")])
def test_cells_with_other_dimensions_get_a_variable_of_their_own(store, caplog, other):
    cells = Cells(store).put({(1, 0): {"a": along("x", [5], [1])}, (1, 1): {"a": other}})
    cube = cells.open()
    assert re.match("a is an array over x in some cells, .* Those are in a_2", caplog.messages[0])
    assert (cube.a.count(), cube.a.sel(n=1, seed=0, x=5)) == (1, 1)
    assert (cube.a_2.count(), cube.a_2.sel(n=1, seed=1).sum()) == (1, 7)


def test_labels_that_are_positions_go_with_a_list(store):
    cells = Cells(store).put({(1, 0): {"a": pd.Series([1, 2])}, (1, 1): {"a": [3]}})
    assert_array_equal(cells.open().a[0, :2], [[1, 2], [3, NAN]])


def test_numbers_among_text_labels_become_text(store):
    returned = {(1, 0): {"a": pd.Series({"u": 1, 7: 2})}, (1, 1): {"a": pd.Series({7: 3})}}
    assert_array_equal(Cells(store).put(returned).open().a[0, :2].sel(a_dim_0="7"), [2, 3])


def test_labels_that_are_drawn_anew_in_each_cell_become_a_variable(store):
    x = np.random.default_rng(0).random((40, 30))
    returned = {(1, seed): {"y": along("x", own, own**2)} for seed, own in enumerate(x)}
    cube = Cells(store, 40).put(returned).open().sel(n=1)
    assert_array_equal(cube.y_x, x)
    assert_array_equal(cube.y, x**2)


def test_padding_takes_no_room_in_a_published_cube(store):
    long = np.random.default_rng(0).random(10_000)
    path = Cells(store).put({(1, 0): {"a": long}, (2, 0): {"a": [1]}}).publish()
    assert sum(file.stat().st_size for file in path.glob("a/c.*")) < 1.1 * long.nbytes


def test_a_cube_of_nearly_nothing_but_padding_opens_and_is_not_published(store):
    wide = np.ones((1, 20_000))
    cells = Cells(store).put({(1, 0): {"a": wide}, (1, 1): {"a": wide.T}})
    assert store.open("own").a[0, 0, 0, 1, -1, 0] == 1
    with pytest.raises(InvstoreError, match="would hold 4,800,000,000 numbers"):
        cells.publish()


def test_any_names_of_variables_and_dimensions_open(store):
    names = ["n", "n_result", "seed", "status", "x"]
    cell = {name: place for place, name in enumerate(names)}
    cell["a"] = xr.DataArray(np.full((1,) * 5, 9), {name: [7] for name in names})
    cells = Cells(store).put({(1, 0): cell})
    cube = store.open("own")
    assert {name: own.max().compute().item() for name, own in cube.items()} == {
        "n_result_result": 0,
        "n_result": 1,
        "seed_result": 2,
        "status_result": 3,
        "x": 4,
        "a": 9,
        "status": 1,
    }
    assert cube.a.dims[4:] == tuple(f"{name}_dim" for name in names)
    xr.testing.assert_identical(xr.open_zarr(cells.publish()), cube)


def test_a_grid_may_have_no_dimension_but_the_seed(store):
    cells = Cells(store).put({(1, 0): {"a": 1, "b": [2, 3]}})
    cells.fail(0, [2])
    state = cells.snapshot()
    layout = dataclasses.replace(state.layout, dimensions=(), coordinates={})
    state = dataclasses.replace(state, layout=layout, configurations=np.array(cells.ids[0]))
    cube = lazy.dataset(Cube(state, store._site.catalog, cells.files, {}))
    assert cube.status.values.tolist() == [1, 0, 2, 0]
    assert_array_equal(cube.a, [1, NAN, NAN, NAN])
    assert_array_equal(cube.b[:2], [[2, 3], [NAN, NAN]])


def test_damage_to_an_array_costs_only_the_cells_in_its_block(store, monkeypatch):
    monkeypatch.setattr("invstore.storage.shards.BLOCK_ROWS", 4)
    returned = {(n, s): {"a": np.full(4, 10 * n + s)} for n in (1, 2, 3) for s in range(4)}
    cells = Cells(store).put(returned)
    (file,) = store.path.rglob("arrays/c.0.0")
    file.write_bytes(b"!" + file.read_bytes()[1:])
    assert store.open("own").a.sel(n=2).mean() == 21.5
    with pytest.raises(DamageError, match="checksum"):
        cells.open().a.load()
    assert [damage.cells for damage in store.verify(repair=True)] == [1]
    assert not store.verify()
    assert cells.put(returned).open().a.mean() == 21.5


@pytest.mark.parametrize("name", ["labels.json", "arrays/zarr.json"])
def test_a_changed_label_is_noticed_and_repaired(store, name):
    cells = Cells(store).put({(1, 0): {"a": along("x", [0.5], [1])}})
    (file,) = store.path.rglob(name)
    file.write_text(file.read_text().replace("0.5", "0.7").replace("number", "nimber"))
    with pytest.raises(DamageError, match="has changed"):
        cells.open().load()
    assert [damage.cells for damage in store.verify(repair=True)] == [1]
    assert not cells.open().status.any()

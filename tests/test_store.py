import json
import platform
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from invstore import InputError, NotFoundError, Store


def test_a_run_computes_only_the_missing_cells(store, study):
    wider = study | {"name": "wider", "seeds": 7, "n": [100, 1000, 5000]}
    runs = [store.run(source) for source in (study, study, wider)]
    assert [(done.computed, done.reused) for done in runs] == [(40, 0), (0, 40), (44, 40)]
    assert store.runs()["computed"].tolist() == [40, 44]
    assert store.experiments().set_index("name")["done"].to_dict() == {"study": 40, "wider": 84}


def test_a_declared_study_runs_by_name_with_its_file_gone(store, tmp_path):
    file = tmp_path / "my study.toml"
    file.write_text('prior = "gaussian"\nbeta = 1\nn = 10\nseeds = 3')
    store.declare(file)
    file.unlink()
    assert store.run("my-study").computed == 3


@pytest.mark.parametrize("file", ["study.toml", "studies/another name.toml"])
def test_a_run_by_name_never_passes_over_an_edit_of_the_file(store, tmp_path, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    file, text = Path(file), 'name = "study"\nprior = "gaussian"\nbeta = 1\nn = 10\nseeds = 3'
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    store.declare(file)
    store.declare(store.declaration("study") | {"seeds": 4})
    Path("study.json").write_text("[]")
    file.write_text(f"{text}.0  # The same.")
    assert store.run("study").computed == 4
    for edit in "\nsigma = 9", "\nsigma =", "\nsigmas = 9":
        file.write_text(text + edit)
        with pytest.raises(InputError, match=f"{file.name} .* changed since study was declared"):
            store.run("study")


def test_only_a_changed_text_makes_a_revision_and_the_old_one_still_opens(store, study):
    texts = study, study | {"beta": [1.0, np.int64(2)]}, study | {"seeds": 9}
    assert [store.declare(text).revision for text in texts] == [1, 1, 2]
    assert store.open("study").sizes["seed"] == 9
    assert store.open("study", revision=1).sizes["seed"] == 5
    with pytest.raises(NotFoundError, match="no revision 3"):
        store.open("study", revision=3)


def test_a_configuration_at_two_points_is_computed_once(store, study):
    done = store.run(study | {"prior": {"kind": "gaussian", "smoothness": [1, "beta"]}})
    assert done.computed == 3 * 2 * 5
    np.testing.assert_array_equal(*store.open("study").radius.sel(beta=1).values)


def test_a_cell_alone_equals_that_cell_in_a_grid(store, study, tmp_path):
    store.run(study)
    alone = study | {"prior": {"kind": "gaussian", "smoothness": 2}, "n": 1000, "seeds": [3]}
    cell = xr.open_zarr(Store(tmp_path / "other").run(alone).path)
    within = store.open("study").sel(prior="gaussian(smoothness=2)", n=1000, seed=3)
    np.testing.assert_allclose(cell.radius.squeeze(), within.radius, rtol=1e-9)


def test_the_order_of_a_grid_changes_no_result(store, study, tmp_path):
    turned = study | {"prior": {"smoothness": [2, 1], "kind": "gaussian"}, "n": [1000, 100]}
    cube, other = (
        xr.open_zarr(s.run(t).path) for s, t in [(store, study), (Store(tmp_path), turned)]
    )
    xr.testing.assert_allclose(cube, other.sel(prior=cube.prior), rtol=1e-9)


def test_a_cell_too_large_for_memory_fails_alone_and_is_tried_again(store):
    prior = {"kind": "gaussian", "smoothness": 0.01}
    text = {"name": "rough", "prior": prior, "beta": 1, "n": [10, 1e15], "seeds": 3}
    runs = store.run(text), store.run(text)
    assert [(done.computed, done.failed) for done in runs] == [(3, 3), (0, 3)]
    assert len(store.runs()) == 2
    (failure,) = store.failures().itertuples()
    assert (failure.n, failure.cells) == (10**15, 3)
    assert "memory" in failure.reason
    assert "Traceback" in failure.traceback


def test_reading_a_store_that_does_not_exist_writes_nothing(store):
    assert store.experiments().empty
    assert store.runs().empty
    assert store.failures().empty
    with pytest.raises(NotFoundError):
        store.open("study")
    assert not store.path.exists()


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 1.5}, {"client": "tcp://x:1"}])
def test_bad_options_are_refused_before_anything_is_written(store, study, options):
    with pytest.raises(InputError, match=next(iter(options))):
        store.run(study, **options)
    assert not store.path.exists()


def test_a_store_can_be_copied_and_moved(store, study, tmp_path):
    store.run(study)
    expected = store.open("study").load()
    copy = shutil.copytree(store.path, tmp_path / "a [copy] 100% #1 me@lab")
    moved = store.path.rename(tmp_path / "moved")
    for path in moved, copy:
        xr.testing.assert_identical(Store(path).open("study"), expected)
        assert Store(path).run(study | {"seeds": 6}).computed == 8
        shutil.rmtree(path)


def test_a_run_records_its_provenance_and_each_configuration_s_time(store, study):
    store.run(study)
    store.run(study | {"seeds": 7})
    runs, timings = store.runs(), store.timings("study")
    assert runs["declaration"].tolist() == [study, study | {"seeds": 7}]
    assert (runs["host"][0], runs["versions"][0]["numpy"]) == (platform.node(), np.__version__)
    assert timings["cells"].tolist() == [5, 2] * 8
    assert (timings["seconds"] > 0).all()
    np.testing.assert_allclose(timings.groupby("run")["seconds"].sum(), runs["seconds"])


def test_a_notebook_shows_the_experiments_with_their_text_as_text(store, study):
    assert "No experiments" in store._repr_html_()
    store.declare(study | {"description": "<b>", "seeds": 1000})
    cells = re.findall("<td>(.*?)</td>", store._repr_html_())
    assert cells == ["study", "1", "8", "8,000", "0", "8,000", "0", "0", "&lt;b&gt;"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"prior": "gausian(smoothness=1)"}, r"Did you mean gaussian\(smoothness=1\)"),
        ({"prior": "gaussian(smoothness=1)", "beta": 3}, "beta cannot be 3. Choose from 1, 2"),
        ({"prior": "gaussian(smoothness=1)", "beta": 1}, "n is required"),
        ({"bet": 1}, "bet is not a dimension"),
        ({"operator": "volterra"}, "it has only one operator. Leave it out"),
    ],
)
def test_a_configuration_is_chosen_by_labels_that_exist(store, study, labels, message):
    store.declare(study)
    with pytest.raises(InputError, match=message):
        store.configuration("study", **labels)


def test_an_exported_declaration_finds_its_arrays_in_its_own_store_only(store, study, tmp_path):
    store.declare(study | {"truth": {"kind": "coefficients", "values": np.ones(2000)}})
    text = json.loads(store.open("study").attrs["declaration"])
    assert store.declare(text).revision == 1
    with pytest.raises(InputError, match="which this store lacks"):
        Store(tmp_path).declare(text)

import numpy as np
import pytest
import xarray as xr

from invstore import InputError, NotFoundError
from tests.storage.writer import Writer, known, radii


@pytest.fixture
def written(store, study):
    store.declare(study | {"seeds": 2})
    writer = Writer(store, study)
    writer.commit(range(8), range(5))
    return writer


def test_a_renamed_experiment_keeps_its_revisions_and_cells(store, study, written):
    store.rename("study", "new")
    assert store.experiments()["name"].tolist() == store.runs()["name"].tolist() == ["new"]
    assert store.declaration("new", 1) == study | {"name": "new", "seeds": 2}
    np.testing.assert_array_equal(radii(store.open("new")), known())
    assert store.plan("new").revision == 2
    for source in "new", study | {"name": "new"}:
        done = store.run(source)
        assert (done.revision, done.computed) == (2, 0)
    assert store.verify() == []


def test_a_change_after_a_rename_is_still_a_new_revision(store, study, written):
    store.rename("study", "new")
    assert store.declare(study | {"name": "new", "description": "more"}).revision == 3


def test_no_path_names_a_second_cube(store, study, written):
    old = written.publish()
    store.rename("study", "new")
    new = store.publish("new")
    assert [xr.open_zarr(path).attrs["name"] for path in (old, new)] == ["study", "new"]
    store.gc(grace=0)
    assert (old.exists(), new.exists()) == (False, True)
    assert store.run(study).path == old.with_name("v2.zarr")


@pytest.mark.parametrize(
    ("new", "complaint"),
    [("study", "already has"), ("gone", "removed"), ("../up", "cannot be"), (3, "cannot be")],
)
def test_a_bad_or_taken_name_is_refused(store, study, new, complaint):
    store.declare(study)
    store.remove(store.declare(study | {"name": "gone"}).name)
    with pytest.raises(InputError, match=complaint):
        store.rename("study", new)
    with pytest.raises(NotFoundError, match="Did you mean study"):
        store.rename("stuby", "new")

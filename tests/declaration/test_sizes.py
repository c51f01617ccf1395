"""Sizes that a design cannot have, combinations without a meaning, and arrays in files."""

import numpy as np
import pytest

from invstore import InputError, Store
from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand

BASE = {"name": "a", "prior": {"kind": "gaussian", "smoothness": 2}, "beta": 2, "seeds": 2}
PLANE = {"kind": "convolution", "dim": 2}
POINTS = {"kind": "points", "x": [0.1, 0.5, 0.5]}
WAVELETS = {"kind": "series", "basis": "wavelet"}
RANGE = {"from": 10, "to": 1000, "points": 3}


@pytest.mark.parametrize(
    ("keys", "sizes"),
    [
        ({"operator": PLANE}, [9, 100, 1024]),
        ({"operator": PLANE, "model": "white_noise"}, [10, 100, 1000]),
        ({"operator": PLANE, "design": "random"}, [10, 100, 1000]),
        ({"operator": {"kind": "identity", "dim": [1, 3]}}, [8, 125, 1000]),
        ({"design": POINTS}, [3]),
        ({"design": ["grid", POINTS]}, [3, 10, 100, 1000]),
    ],
)
def test_a_range_is_rounded_to_admitted_sizes(keys, sizes):
    assert parse(BASE | keys | {"n": RANGE}).numbers["n"] == sizes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"operator": PLANE, "n": 1000}, "n cannot be 1000: .* 961 or 1024"),
        ({"design": POINTS, "n": 4}, "their number, 3"),
        ({"design": "random", "n": 1e8}, "at most 10000000"),
        ({"design": "gauss", "n": RANGE | {"to": 1e9}}, "n.to cannot be 1000000000"),
        ({"design": {"kind": "points", "x": [0.5, 7]}, "n": 2}, r"point 7.0, outside \[0, 1\]"),
        ({"design": "random", "model": "white_noise"}, "has no design points"),
        ({"norm": "empirical", "operator": "radon"}, "f lives on the unit disc"),
        ({"norm": {"kind": "sobolev", "order": 2}}, "draws are infinite"),
        ({"norm": {"kind": "point", "at": 0}, "operator": "poisson"}, "is zero at 0"),
        ({"norm": {"kind": "point", "at": 0.3}, "operator": PLANE}, r"at = \[\[x, y\]\]"),
        ({"operator": "radon", "prior": WAVELETS}, "basis eigen"),
        ({"operator": {"kind": "matrix", "values": [[1, 2], [3]]}}, r"values\[1\] has 1 entries"),
        ({"norm": "sobolev", "prior": WAVELETS, "operator": "heat"}, "only for s < 0.5"),
    ],
)
def test_what_has_no_meaning_is_refused_with_the_reason(keys, message):
    with pytest.raises(InputError, match=message):
        expand(parse(BASE | {"n": 100} | keys))


def test_a_size_that_only_some_settings_lack_is_not_applicable_there(tmp_path):
    store = Store(tmp_path)
    done = store.run(BASE | {"operator": PLANE | {"dim": [1, 2]}, "n": [16, 20]}, workers=1)
    assert (done.computed, done.not_applicable) == (6, 2)
    assert store.open("a").status.squeeze().isel(seed=0).values.tolist() == [[1, 1], [1, 3]]
    assert store.query(operator_dim=2).status.isel(seed=0).values.tolist() == [1, 3]
    assert "use 16 or 25" in store.obstacles("a")[1][0]


def test_a_matrix_is_kept_by_its_content(tmp_path):
    folder, store = tmp_path / "elsewhere", Store(tmp_path / "store")
    folder.mkdir()
    study = folder / "a.toml"
    study.write_text(
        'operator = { kind = "matrix", file = "m.npy" }\n'
        'prior = "series"\nbeta = 2\nn = 40\nseeds = 2'
    )
    np.save(folder / "m.npy", np.tri(40) / 40)
    store.declare(study)
    (folder / "m.npy").unlink()
    assert store.run("a", workers=1).computed == 2
    same = {"operator": {"kind": "matrix", "values": np.tri(40) / 40}, "prior": "series", "n": 40}
    assert store.run(BASE | same | {"name": "b"}, workers=1).reused == 2
    np.save(folder / "m.npy", np.tri(40) / 20)
    done = store.run(study, workers=1)
    assert (done.revision, done.computed) == (2, 2)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "cannot be read: No such file"),
        (lambda path: path.write_text("1,2\n3,4"), "not an array that numpy.save wrote"),
        (lambda path: path.write_text(""), "not an array that numpy.save wrote"),
        (lambda path: np.save(path, np.eye(2) * 1j), "real numbers, not complex128"),
        (lambda path: np.save(path, np.full((2, 2), np.nan)), r"values\[0\]\[0\] must be a finite"),
        (lambda path: np.save(path, np.ones(3)), r"values\[0\] must be a list"),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, message):
    write(tmp_path / "m.npy")
    with pytest.raises(InputError, match=message):
        parse(BASE | {"n": 1, "operator": {"kind": "matrix", "file": str(tmp_path / "m.npy")}})

"""Whatever changes a function's numbers, no cube mixes old and new, and nothing stale is reused."""

import importlib
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from invstore import InputError, InvstoreError, Store
from invstore.runs import recheck

STUDY = {"name": "study", "model": "sim:simulate", "method": ["a", "b"], "seeds": 3}


def model(expression, before=""):
    text = f"import os, time\n{before}\ndef simulate(rng, method): return {expression}\n"
    Path("sim.py").write_text(text)


def run(store, source=STUDY, **options):
    done = store.run(source, workers=1, **options)
    return done.revision, done.computed


def values(store, **options):
    return store.open("study", **options).x.values.ravel().tolist()


def test_a_data_file_makes_a_revision_even_where_no_checked_cell_would_show_it(store, caplog):
    is_last = "rng.bit_generator.seed_seq.entropy == 99"
    model(f"{{'x': float(open('effect.txt').read()) if {is_last} else 0}}")
    study = STUDY | {"method": "a", "seeds": 100}
    for effect, expected in (1, (1, 100)), (2, (2, 100)), (1, (3, 0)):
        Path("effect.txt").write_text(str(effect))
        assert run(store, study) == expected
        assert values(store)[-1] == effect
    assert "effect.txt has changed" in caplog.text
    assert values(store, revision=2)[-1] == 2


def test_the_environment_is_noticed_in_the_one_method_that_it_moves(store, monkeypatch, caplog):
    model("{'x': float(os.environ['EFFECT']) if method == 'b' else 0, 't': time.perf_counter()}")
    for effect, seeds, expected in (1, 3, (1, 6)), (2, 4, (2, 8)), (1, 3, (3, 0)):
        monkeypatch.setenv("EFFECT", str(effect))
        assert run(store, STUDY | {"seeds": seeds}) == expected
        assert values(store) == [0] * seeds + [effect] * seeds
    assert "x no longer comes out as stored at method=b" in caplog.text
    assert "t: not the same" in caplog.text


def test_a_copy_of_a_project_follows_its_own_data_and_a_folder_its_new_files(tmp_path, monkeypatch):
    files = "sorted(pathlib.Path(__file__).parent.glob('*.txt'))"
    model(f"{{'x': min(float(own.read_text()) for own in {files})}}", before="import pathlib")
    for name in "a", "b":
        Path(f"{name}.txt").write_text(str(ord(name)))
    run(Store())
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy")))
    (tmp_path / "b.txt").write_text("200")
    assert run(Store()) == (1, 0)
    for revision, name in (2, "b"), (3, "c"):
        Path(f"{name}.txt").write_text(str(100 * revision))
        assert run(Store()) == (revision, 6)


def test_a_database_that_the_cells_log_to_is_no_data(store):
    script = "CREATE TABLE IF NOT EXISTS t(a); INSERT INTO t VALUES (1)"
    model(f"{{'x': bool(sqlite3.connect('log.db').executescript({script!r}))}}", "import sqlite3")
    assert [run(store, STUDY | {"seeds": seeds}) for seeds in (3, 4, 5)] == [(1, 6), (2, 2), (3, 2)]


def test_studies_that_share_no_cell_are_not_mixed_by_a_query(store, monkeypatch):
    model("{'x': float(os.environ['EFFECT'])}")
    for effect, method in (1, "a"), (1, "b"), (2, "c"):
        monkeypatch.setenv("EFFECT", str(effect))
        run(store, STUDY | {"name": method, "method": method})
    a, b, c = store.query().model_code.values
    assert a == b != c


def test_an_array_s_labels_are_checked_with_its_numbers(store, monkeypatch):
    model("{'x': pandas.Series([1.0], [float(os.environ['AT'])])}", before="import pandas")
    for label, expected in (1, (1, 6)), (1, (1, 0)), (2, (2, 6)):
        monkeypatch.setenv("AT", str(label))
        assert run(store) == expected


def test_a_helper_behind_the_path_counts_by_its_syntax_tree(store):
    Path("lib").mkdir()
    model("{'x': __import__('deep').X}", before="import sys; sys.path.append('lib')")
    for text, expected in ("X = 1", (1, 6)), ("X = 1  # One.", (1, 0)), ("X = 200", (2, 6)):
        Path("lib/deep.py").write_text(text)
        assert run(store) == expected
    assert values(store) == [200] * 6


def test_an_own_part_is_checked_too(store, monkeypatch):
    Path("part.py").write_text(
        "import os\nfrom invstore import parts\nclass A(parts.DiagonalOperator):\n"
        "    def singular_values(self, k): return k ** -float(os.environ['ORDER'])"
    )
    study = {"name": "a", "operator": ["part:A", "identity"], "prior": "gaussian", "beta": 1}
    for order, expected in (1, (1, 4)), (2, (2, 2)):
        monkeypatch.setenv("ORDER", str(order))
        assert run(store, study | {"n": 100, "seeds": 2}) == expected


def test_keep_spares_the_cells_across_a_harmless_edit_only(store):
    model("{'x': 1}")
    run(store)
    model("{'x': 2 - 1}")
    assert run(store, keep=True) == (2, 0)
    assert run(store, STUDY | {"seeds": 4}) == (3, 2)
    assert "2 - 1" in store.source("study")
    model("{'x': 2}")
    with pytest.raises(InputError, match="cannot be kept: x no longer comes out"):
        run(store, keep=True)


def test_cells_that_cannot_be_checked_get_no_company(store, monkeypatch, caplog):
    model("{'x': float(open('effect.txt').read())}")
    Path("effect.txt").write_text("1")
    run(store)
    with monkeypatch.context() as patch:
        patch.setattr(recheck, "_COSTLY_SECONDS", -1)
        patch.setattr(recheck.Driver, "execute", None)
        assert run(store) == (1, 0)
    Path("effect.txt").unlink()
    with pytest.raises(InvstoreError, match=r"cannot be checked.*effect\.txt"):
        run(store, STUDY | {"seeds": 4})


def test_a_file_that_is_edited_during_a_run_stops_it_and_one_that_cells_write_does_not(store):
    Path("effect.txt").write_text("1")
    Path("editor.py").write_text("open('effect.txt', 'w').write('22')")
    edit = "subprocess.call([sys.executable, 'editor.py'])"
    model(f"{{'x': float(open('effect.txt').read()), 'y': {edit}}}", "import subprocess, sys")
    with pytest.raises(InputError, match=r"effect\.txt has changed during the run"):
        run(store)
    assert store.progress()[0]["done"] == 0
    model("{'y': os.system(f'echo {rng.random()} > out.txt'), 'x': float(open('out.txt').read())}")
    assert run(store)[1] == 6


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("{'x': RNG.integers(2), 'y': 1}", "generator that was made outside"),
        ("{'x': np.random.default_rng().random()}", "the same seed gives another x"),
        ("{'x': SEEN.add(rng.random()) or len(SEEN)}", "depends on the cells"),
        ("{'x': 'text'}", "the run has stopped, since the model's x"),
    ],
)
def test_a_model_whose_cells_are_worthless_is_stopped_at_once(store, expression, message):
    model(expression, before="import numpy as np; RNG = np.random.default_rng(1); SEEN = set()")
    for _ in range(1 + ("SEEN" in expression)):
        with pytest.raises(InputError, match=message):
            run(store, STUDY | {"seeds": 10**7})
    assert store.progress()[0]["pending"] == 2 * 10**7


def stored_model(store, name="study"):
    return store.source(name).split("return ")[1].strip()


def test_a_revision_s_declaration_runs_its_own_code_and_the_newest_follows_the_file(store):
    for value in 1, 2:
        model(value)
        store.declare(STUDY)
    store.declare(store.declaration("study", 1) | {"name": "paper"})
    model(3)
    store.declare(store.declaration("study"))
    store.declare(store.declaration("paper") | {"seeds": 9})
    assert (stored_model(store, "paper"), stored_model(store)) == ("1", "3")
    Path("sim.py").unlink()
    assert store.declare(store.declaration("study") | {"seeds": 4}).revision == 4


def test_a_name_means_the_project_s_file_wherever_it_is_run_from(tmp_path, monkeypatch):
    model(1)
    Store("store").declare(STUDY)
    Path("other").mkdir()
    monkeypatch.chdir("other")
    monkeypatch.syspath_prepend(".")
    model(200)
    store = Store(tmp_path / "store")
    for _ in range(2):
        assert store.declare(store.declaration("study")).revision == 1
        (tmp_path / "sim.py").unlink(missing_ok=True)


def test_a_version_makes_new_cells_of_a_notebook_s_function(store):
    study = STUDY | {"model": lambda rng, method: {"x": 1}}
    store.declare(study)
    store.declare(store.declaration("study") | {"version": 2})
    assert len({store.open("study", number).model_code.item() for number in (1, 2)}) == 2
    assert store.declare(study | {"version": 2}).revision == 2


def test_a_value_assigned_to_a_module_is_refused_but_an_edit_or_a_cache_is_not(store, monkeypatch):
    text = "import time\nSIGMA, CACHE, T = 1, {}, time.time()\ndef f(rng): CACHE[1] = SIGMA"
    Path("assigned.py").write_text(text)
    monkeypatch.syspath_prepend(".")
    module = importlib.import_module("assigned")
    monkeypatch.setitem(sys.modules, "assigned", sys.modules.pop("assigned"))
    study = {"model": module.f, "seeds": 1}
    module.f(None)
    store.declare(study)
    Path("assigned.py").write_text(text.replace("= 1,", "= 2,"))
    assert store.declare(study).revision == 2
    module.SIGMA = 5
    with pytest.raises(InputError, match=r"assigned\.SIGMA is not what"):
        store.declare(study)


def test_two_partials_are_two_models_for_a_query(store):
    def simulate(rng, trim): ...

    for name, trim in ("light", 0.1), ("heavy", 0.4):
        store.declare({"name": name, "model": partial(simulate, trim=trim), "seeds": 1})
    assert store.query().sizes["configuration"] == 2


def test_the_environment_is_never_stored(store, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "not-a-real-secret")
    environment, copy = os.environ, dict(os.environ)
    store.declare({"model": lambda rng: environment["A"], "seeds": 1})
    monkeypatch.setenv("PGPASSWORD", "another")
    assert store.declare({"model": lambda rng: environment["A"], "seeds": 1}).revision == 1
    with pytest.raises(InputError, match="a copy of the environment"):
        store.declare({"model": lambda rng: copy["A"], "seeds": 1})

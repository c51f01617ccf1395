"""A user's own model, from its declaration to its dataset."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from invstore import InputError, InvstoreError, Store

MODEL = """
from helper import factor

def simulate(rng, prior, beta, n, K=1):
    return {"error": factor() * K * n**-beta, "draw": rng.random(), "is_flat": prior == "flat"}
"""
STUDY = {"name": "own", "model": "model:simulate", "prior": "flat", "beta": 1, "n": 10, "seeds": 3}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(MODEL)
    Path("helper.py").write_text("def factor(): return 2")
    return tmp_path


@pytest.mark.usefixtures("project")
def test_any_key_is_a_dimension_and_priors_meet_the_same_noise(store, client):
    priors = ["flat", {"kind": "Tilted", "a": [1, 2]}]
    text = STUDY | {"prior": priors, "K": [3, 1], "beta": [0.5, 1], "n": [10, 1e3, 1e5]}
    assert store.run(text, client=client).computed == 108
    cube = store.open("own")
    assert cube.error.dims == ("K", "prior", "beta", "n", "seed")
    assert cube.prior.values.tolist() == ["flat", "Tilted(a=1)", "Tilted(a=2)"]
    assert cube.is_flat.mean(["K", "beta", "n", "seed"]).values.tolist() == [1, 0, 0]
    np.testing.assert_allclose(cube.error / (2 * cube.K * cube.n**-cube.beta), 1)
    expected = np.random.default_rng(np.random.SeedSequence(2, spawn_key=(1000,))).random()
    assert (cube.draw.sel(n=1000, seed=2) == expected).all()
    rates = store.query(K=3, prior="Tilted", prior_a=2).invstore.rates("error")
    np.testing.assert_allclose(rates.exponent, [0.5, 1])


def test_an_edited_helper_makes_a_revision_and_a_comment_does_not(store, client, project):
    def run():
        done = store.run("own", client=client)
        return done.revision, done.computed, store.query().error.values.tolist()

    store.declare(STUDY)
    assert run() == (1, 3, [[0.2] * 3])
    Path("helper.py").write_text("def factor(): return 2  # Two.")
    assert run() == (1, 0, [[0.2] * 3])
    Path("helper.py").write_text("def factor(): return 5")
    assert run() == (2, 3, [[0.5] * 3])
    assert (store.open("own", revision=1).error == 0.2).all()
    assert store.declare(STUDY | {"version": 2, "seeds": 4}).revision == 3
    (project / "model.py").unlink()
    assert run() == (3, 4, [[0.5] * 4])


def test_opening_and_querying_import_none_of_it(store, client, project):
    Path("helper.py").write_text(f"open({str(project / 'imported')!r}, 'w').close()\nfactor = int")
    store.run(STUDY, client=client)
    Path("imported").unlink()
    for cube in Store(store.path).open("own"), Store(store.path).query(model="model:simulate"):
        assert cube.invstore.summary().error.compute().item() == 0
    assert not Path("imported").exists()


def test_cells_that_raise_exit_or_return_nonsense_fail_alone(store, client):
    def simulate(rng, prior, beta, n):
        if prior.pop("a") == 1:  # It may change its arguments.
            return {"value": np.float32(1), "n": np.nan}
        return [lambda: 1 / 0, sys.exit, lambda: 7, lambda: {"a": "1"}, lambda: {"../a": 1}][
            n - 1
        ]()

    text = STUDY | {"model": simulate, "prior": {"a": [1, 2]}, "n": [1, 2, 3, 4, 5]}
    done = store.run(text, client=client)
    assert (done.computed, done.failed) == (15, 15)
    assert list(store.open("own")) == ["value", "n_result", "status"]
    failures = store.failures()
    causes = "ZeroDivision", "SystemExit", "a dict of numbers", "holds text", "cannot name"
    assert all(map(str.__contains__, failures["reason"], causes, strict=True))
    assert "in simulate" in failures["traceback"][0]
    assert Store(store.path).run("own", client=client).failed == 15


def test_a_model_that_draws_from_the_global_generators_is_reproducible(store, client):
    law = stats.norm(0, 1)

    def simulate(rng, prior, beta, n):
        return {"numpy": law.rvs(), "python": random.random()}

    text = STUDY | {"model": simulate, "prior": ["a", "b"], "seeds": 20}
    store.run(text, client=client)
    for first, second in store.open("own")[["numpy", "python"]].squeeze().to_dataarray().values:
        assert (first == second).all()
        assert len(set(first)) == 20
    law.rvs()
    assert store.declare(text).revision == 1


TYPED = """
import dataclasses, functools, typing
if typing.TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

type Values = dict[str, NDArray]

@dataclasses.dataclass
class Sample:
    sizes: list[NDArray]

@functools.cache
def doubled(n: NDArray): return 2 * n

def simulate(rng: Generator, prior, beta, n, *, shift: int = 1) -> Values:
    return {"value": doubled(Sample([n]).sizes[0]) + shift}
"""


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("in_module", [True, False])
def test_annotations_need_no_value(store, client, in_module):
    names = {"__name__": "__main__"}
    exec(TYPED, names)
    Path("model.py").write_text(TYPED)
    store.run(STUDY if in_module else STUDY | {"model": names["simulate"]}, client=client)
    assert store.open("own").value.values.ravel().tolist() == [21] * 3


def test_a_function_saved_by_another_python_opens_and_is_not_loaded(store, client, monkeypatch):
    here = f"{sys.version_info.major}.{sys.version_info.minor}"
    store.run(STUDY | {"model": lambda rng, prior, beta, n: {"size": n}}, client=client)
    monkeypatch.setattr("invstore.declaration.code.PYTHON", "3.99")
    with pytest.raises(InputError, match=f"saved by Python {here}, and cannot run under 3.99"):
        store.run("own", client=client)
    assert (store.open("own")["size"] == 10).all()


def test_workers_with_another_python_take_a_module_and_no_bytecode(
    store, client, project, monkeypatch
):
    for module in "code", "pickles":
        monkeypatch.setattr(f"invstore.declaration.{module}.PYTHON", "3.99")
    assert store.run(STUDY, client=client).computed == 3
    with pytest.raises(InvstoreError, match=r"is refused: .* saved by Python 3\.99, and cannot"):
        store.run(STUDY | {"model": lambda rng, prior, beta, n: {"size": n}}, client=client)
    assert store.progress()[0]["pending"] == 3


def test_a_script_s_cell_that_kills_its_worker_fails_alone_by_default(project):
    script = f"""
import faulthandler, invstore, json
def simulate(rng, prior, beta, n):
    seed = rng.bit_generator.seed_seq.entropy
    return {{"value": faulthandler._sigsegv() if (beta, seed) == (2, 5) else seed}}
store = invstore.Store()
done = store.run({STUDY} | {{"model": simulate, "beta": [1, 2], "seeds": 9}}, workers=1)
print(json.dumps([done.computed, done.failed]))
"""
    Path("script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=120
    )
    assert (json.loads(done.stdout), done.stderr) == ([17, 1], "")
    (failure,) = Store().failures().itertuples()
    assert (failure.beta, failure.first_seed) == (2, 5)
    cause = "status" if sys.platform == "win32" else "signal 11"
    assert f"killed its worker ({cause}" in failure.reason
    assert "in simulate" in failure.traceback


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "modle:simulate"}, "model: there is no module modle"),
        ({"model": "model:simulat"}, "model:simulat cannot be loaded: AttributeError"),
        ({"model": ["model:simulate", "regression"]}, r"model\[1\] is built in"),
        ({"model": lambda rng, prior, beta, n, k: 0}, "missing a required argument: 'k'"),
        ({"KK": 1}, r"takes no argument KK\. Did you mean K\?"),
        ({"K": [1, 1.0]}, r"K\[1\] repeats the value 1"),
        ({"K": float("nan")}, "K cannot be NaN"),
        ({"seed": 1}, '"seed" cannot be the name of a key'),
        ({"prior": ["a", "a"]}, 'a second prior the label "a"'),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(store, change, message):
    with pytest.raises(InputError, match=message):
        store.run(STUDY | change)
    assert not store.path.exists()


def test_a_module_that_runs_a_study_when_imported_is_refused(store, project):
    Path("model.py").write_text(f"{MODEL}\nimport invstore\ninvstore.Store().declare({STUDY})")
    with pytest.raises(InputError, match="starts a study when imported"):
        store.run(STUDY)

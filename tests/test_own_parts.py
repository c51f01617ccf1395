"""The parts of the guide, from their files, a notebook and a cluster."""

from pathlib import Path

import numpy as np
import pytest

from invstore import InputError, Store, fit, parts
from invstore.engine.operators import Heat
from tests.manual import examples, saved

STUDY = {"name": "study", "prior": "gaussian", "beta": 1, "n": 1000, "seeds": 3}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, code in examples("own-parts"):
        saved(code)
    return tmp_path


def radii(store, name="study", **options):
    return store.open(name, **options)["radius"].values.ravel()


def test_an_own_operator_equal_to_a_built_in_one_gives_its_numbers_on_a_cluster(folder, client):
    store = Store()
    store.run(STUDY | {"operator": {"kind": "mine:Diffusion", "order": 2}}, client=client)
    store.run(STUDY | {"name": "built-in", "operator": "poisson"}, workers=1)
    assert radii(store) == pytest.approx(radii(store, "built-in"), rel=1e-9)


def test_an_edit_makes_a_new_revision_and_a_comment_does_not(folder):
    store, file = Store(), Path("mine.py")
    assert store.run(STUDY | {"operator": "mine:Diffusion"}, workers=1).computed == 3
    file.write_text(file.read_text("utf-8") + "# A comment.\n", "utf-8")
    assert store.run("study", workers=1).computed == 0
    file.write_text(file.read_text("utf-8").replace("(np.pi * k)", "(9 * k)"), "utf-8")
    done = store.run("study", workers=1)
    assert (done.revision, done.computed) == (2, 3)
    assert (radii(store) > radii(store, revision=1)).all()
    assert store.query(operator="mine:Diffusion")["radius"].values.ravel() == pytest.approx(
        radii(store)
    )
    file.unlink()
    assert store.run("study", workers=1).reused == 3


def test_a_notebooks_class_runs_on_a_cluster_and_again_by_name(folder, client):
    class Mine(parts.Law):
        width: float = 1.0

        def log_density(self, x):
            return -np.abs(x / self.width)

    store, laws = Store(), [{"kind": Mine, "width": 2}, "laplace"]
    prior = [
        {"kind": "series", "coefficients": laws[0]},
        {"kind": "series", "coefficients": laws[1], "scale": 2},
    ]
    study = STUDY | {"prior": prior, "n": 10**5}
    store.run(study, client=client)
    own, built_in = radii(store).reshape(2, 3)
    assert own == pytest.approx(built_in, rel=1e-3)
    assert store.run(study, workers=1).reused == store.run("study", workers=1).reused == 6


TYPED = """
from typing import TYPE_CHECKING, ClassVar
import numpy as np
from pydantic import field_validator
from invstore import parts
if TYPE_CHECKING:
    from numpy.typing import NDArray

class Typed(parts.DiagonalOperator):
    basis = parts.Sine()
    base: ClassVar[NDArray] = np.pi
    order: float = 1.0

    @field_validator("order")
    @classmethod
    def positive(cls, order): return abs(order)

    def singular_values(self, k: NDArray) -> NDArray: return (self.base * k) ** -self.order

class Unchecked(Typed):
    weights: NDArray = 1
"""


@pytest.mark.parametrize("in_module", [True, False])
def test_a_part_s_annotations_need_no_value_except_those_of_parameters(folder, client, in_module):
    store, names = Store(), {"__name__": "__main__"}
    exec(TYPED, names)
    Path("typed.py").write_text(TYPED)
    typed, unchecked = (f"typed:{n}" if in_module else names[n] for n in ("Typed", "Unchecked"))
    store.run(STUDY | {"operator": [{"kind": typed, "order": 2}, "poisson"]}, client=client)
    own, built_in = radii(store).reshape(2, 3)
    assert own == pytest.approx(built_in, rel=1e-9)
    with pytest.raises(InputError, match=r"Unchecked has the type NDArray.*TYPE_CHECKING"):
        store.declare(STUDY | {"operator": unchecked})


def test_the_guide_s_operator_is_declared_from_a_script(folder):
    store, names = Store(), {"__name__": "__main__"}
    exec(Path("mine.py").read_text("utf-8"), names)
    study = STUDY | {"operator": [{"kind": names["Diffusion"], "order": 2}, "poisson"]}
    assert [store.run(study, workers=1).computed for _ in range(2)] == [6, 0]
    own, built_in = radii(store).reshape(2, 3)
    assert own == pytest.approx(built_in, rel=1e-9)


def test_own_parts_fit_data_by_name_as_a_class_and_as_an_instance(folder):
    class Smoothing(parts.DiagonalOperator):
        basis = parts.Sine()
        order: float = 1

        def singular_values(self, k):
            return (np.pi * k) ** -self.order

    x = np.linspace(0, 1, 60)
    y = np.sin(np.pi * x) + 0.01 * np.random.default_rng(0).normal(size=60)
    orders = [({"kind": "mine:Diffusion", "order": 1}, 1), (Smoothing, 1), (Smoothing(order=2), 2)]
    for operator, order in orders:
        middle = fit(x, y, operator=operator).predict([0.5])["mean"].item()
        assert middle == pytest.approx(np.pi**order, rel=0.1)
    sines = fit(x, y, prior={"kind": "gaussian", "basis": "more:Sines"})
    assert sines.predict([0, 0.5])["mean"].values == pytest.approx([0, 1], abs=0.03)


def test_a_built_in_class_or_instance_is_its_kind(folder):
    store = Store()
    store.declare(STUDY | {"operator": [Heat, Heat(time=0.5)]})
    assert store.declaration("study")["operator"] == ["heat", {"kind": "heat", "time": 0.5}]


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        ("absent:Thing", "no module absent"),
        ("mine.py:Diffusion", "without .py: write mine:Diffusion"),
        ("mine.Diffusion", 'cannot be "mine.Diffusion". .* module:Class'),
        ("mine:Difusion", "has no attribute 'Difusion'"),
        ("more:Logistic", "more:Logistic is no operator"),
        ({"kind": "mine:Diffusion", "ordre": 1}, "Did you mean order"),
        ({"kind": "mine:Diffusion", "order": -1}, "operator.order must be greater than 0"),
        (type("Empty", (parts.DiagonalOperator,), {}), "must define singular_values"),
        (
            type("Sharpen", (parts.DiagonalOperator,), {"singular_values": lambda _, k: k}),
            "breaks its contract: the singular values must be positive and must not increase",
        ),
    ],
)
def test_a_bad_own_part_is_refused_with_its_cause(folder, operator, message):
    with pytest.raises(InputError, match=message):
        Store().declare(STUDY | {"operator": operator})
    assert not Path("catalog.db").exists()

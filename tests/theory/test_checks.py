"""`check` finds what is known to hold, and what is known to fail."""

import json
import math

import pytest
from scipy.special import roots_legendre

from invstore import Store
from invstore.theory.checks import (
    approximation,
    check,
    contraction,
    interpolation,
    priors,
    smoothing,
)
from tests.engine.cells import compute, setting


def given(basis="eigen", **keys):
    basis = {"kind": "wavelet", "name": basis} if basis[:2] in ("db", "ha") else basis
    prior = {"kind": "gaussian", "smoothness": 2, "basis": basis}
    found = setting(**{"operator": "convolution", "beta": 2, "prior": prior} | keys)
    return found, found.prior.system(found.operator)


def rows(findings, name):
    return [row for row in findings if name in row.check + row.quantity]


def test_in_the_eigenbasis_on_the_grid_everything_holds(tmp_path):
    study = {"operator": "volterra", "prior": "gaussian", "beta": 1, "n": 100, "seeds": 1}
    table = Store(tmp_path).check(study).set_index("quantity")
    assert table.holds.all(skipna=False)
    assert table.slope["εₙ"] == pytest.approx(-2 / 5, abs=0.01)
    assert table.slope["ηₙ"] == pytest.approx(-1 / 5, abs=0.01)
    assert not (tmp_path / "catalog.db").exists()


def test_haar_fails_jacksons_inequality_by_one_order():
    found, system = given("haar")
    table = approximation.findings(found.operator, system, 2)
    (jackson,), (bernstein,) = rows(table, "Jackson"), rows(table, "Bernstein")
    assert (jackson.holds, bernstein.holds) == (False, False)
    assert jackson.slope == pytest.approx(1, abs=0.03)
    eta = list(contraction.findings(found))[-1]
    assert eta.slope == pytest.approx(-1 / 7, abs=0.03)


@pytest.mark.parametrize(("name", "constant"), [("db4", 0.93), ("db5", 0.001)])
def test_wavelets_on_the_dyadic_grid_have_their_lower_constants(name, constant):
    found, system = given(name)
    table = interpolation.findings(found.operator, found.design, system, 2)
    assert rows(table, "inf ‖w‖")[-1].measured == pytest.approx(constant, rel=0.06)


def test_unweighted_gauss_nodes_fail_the_norm_equivalence():
    found, system = given(operator="identity", design="gauss")
    (upper,) = rows(interpolation.findings(found.operator, found.design, system, 2), "sup ‖w‖")
    assert (upper.holds, upper.note) == (False, "grows as 0.27 n")


@pytest.mark.parametrize("lemma", ["Lemma 2.8", "Lemma 2.9"])
def test_at_gauss_nodes_the_noise_is_as_uneven_as_the_quadrature_weights(lemma):
    found, system = given(operator="identity", design="gauss")
    (row,) = rows(interpolation.findings(found.operator, found.design, system, 2), lemma)
    weights = roots_legendre(256)[1]
    assert (row.measured, row.holds) == (pytest.approx(weights.max() / weights.min()), False)


def test_abel_smooths_by_one_at_the_centre():
    # Squeezing f towards r = 0 by a factor ε multiplies ‖Af‖/‖f‖ by exactly ε.
    found, system = given(operator="abel")
    order = rows(smoothing.findings(found.operator, system, 2), "Smoothing")[0]
    assert (order.measured, order.holds) == (pytest.approx(1, abs=0.03), False)
    assert [row.note for row in contraction.findings(found)] == ["needs (8)"]


@pytest.mark.parametrize(("truth", "gamma"), [("power", 1), ("oscillating", 0.5)])
def test_under_abel_the_error_has_the_order_of_the_place_where_the_truth_is_rough(truth, gamma):
    keys = {"model": "white_noise", "operator": "abel", "truth": truth, "beta": 2, "seeds": 200}
    prior = {"kind": "gaussian", "smoothness": 2}
    small, large = (compute(n=n, prior=prior, **keys)["error"].mean() for n in (10**6, 10**12))
    assert math.log(small / large, 1e6) == pytest.approx(2 / (5 + 2 * gamma), abs=0.012)


@pytest.mark.parametrize(
    ("prior", "failing"),
    [
        ({"kind": "series", "coefficients": "laplace"}, set()),
        ({"kind": "series", "coefficients": "student"}, {"Assumption 4.1 (26)"}),
        ({"kind": "series", "decay": 3}, {"Assumption 4.1 (27)"}),
        ({"kind": "series", "terms": 9}, {"Assumption 4.1"}),
        ({"kind": "gaussian_mixture"}, set()),
        ({"kind": "gaussian_mixture", "power": 2.5}, {"Assumption 5.2"}),
    ],
)
def test_a_priors_assumptions_fail_where_the_paper_says(prior, failing):
    table = list(priors.findings(given(prior=prior)[0]))
    assert table
    assert {row.check for row in table if not row.holds} == failing


def test_theorem_3_2_saturates_at_the_priors_alpha():
    prior = {"kind": "gaussian_mixture", "smoothness": 1}
    eta = list(contraction.findings(given(operator="volterra", prior=prior, beta=3)[0]))[-1]
    assert (eta.check, eta.slope) == ("Theorem 3.2", pytest.approx(-1 / 4, abs=0.015))


def test_a_setting_that_does_not_apply_has_one_row():
    (row,) = check(given(operator="identity", beta=0.3)[0])
    assert "beta + gamma > 1/2" in row.note


def test_the_command_prints_records(tmp_path, command):
    study = {"operator": "heat", "prior": "galerkin", "beta": [1, 2], "n": 9, "seeds": 1}
    (path := tmp_path / "study.json").write_text(json.dumps(study))
    records = json.loads(command("check", str(path), "--format", "json").out)
    failing = [(row["beta"], row["check"]) for row in records if row["holds"] is False]
    assert failing == [(1, "Smoothing (8)"), (2, "Smoothing (8)")]
    assert "prior = galerkin, beta = 2" in command("check", str(path)).out


@pytest.mark.parametrize("gamma", [8, 20])
def test_rounding_refutes_nothing_that_holds_in_the_eigenbasis(gamma):
    found, system = given(operator={"kind": "convolution", "gamma": gamma})
    both = [own.findings(found.operator, system, 2) for own in (approximation, smoothing)]
    assert False not in {row.holds for findings in both for row in findings}

"""Which assumption a setting fails, and the rates in other norms."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

from invstore import parts
from invstore.engine.truths import Power
from invstore.theory.predictions import predict
from invstore.theory.rate import Target
from tests.engine.cells import setting

LEGENDRE = {"basis": "legendre", "operator": "identity"}
END = {"kind": "point", "at": 0}
RIM = {"kind": "point", "at": [[0, 1.0]]}
LISTED = {"kind": "coefficients", "values": [1, 0.5, 0]}


def rate(basis="eigen", target=Target.RADIUS, **keys):
    basis = {"kind": "wavelet", "name": basis} if basis[:2] in ("db", "ha") else basis
    prior = {"kind": "gaussian", "smoothness": 2, "basis": basis}
    return predict(setting(**{"operator": "convolution", "beta": 2, "prior": prior} | keys), target)


@pytest.mark.parametrize(
    ("keys", "exponent"),
    [
        ({"basis": "db4"}, 2 / 7),
        ({"basis": "legendre", "operator": "identity"}, 2 / 5),
        ({"operator": {"kind": "convolution", "dim": 2}}, 2 / 8),
        ({"operator": "radon", "model": "white_noise"}, 2 / 7),
        ({"norm": "sobolev"}, 1 / 7),
        ({"norm": {"kind": "sobolev", "order": -1}}, 3 / 7),
        ({"norm": "sobolev", "operator": "heat"}, 1 / 2),
        ({"norm": "empirical"}, 2 / 7),
        ({"design": "random"}, 2 / 7),
        ({"operator": "radon"}, 2 / 7),
        (LEGENDRE | {"design": "gauss"}, 2 / 5),
        ({"norm": "point"}, 1.5 / 7),
        ({"norm": "sup"}, 1.5 / 7),
        (LEGENDRE | {"norm": "sup", "target": Target.SPREAD}, 1.5 / 5),
        (LEGENDRE | {"norm": END, "target": Target.SPREAD}, 1.5 / 5),
        (LEGENDRE | {"norm": "point", "target": Target.SPREAD}, 2 / 5),
        ({"operator": "radon", "norm": RIM, "target": Target.SPREAD}, 1.5 / 7),
        ({"norm": "point", "truth": "lacunary"}, 2 / 7),
        ({"norm": "point", "target": Target.SPREAD}, 2 / 7),
        ({"norm": "sobolev", "target": Target.PREDICTION}, 3 / 7),
    ],
)
def test_a_covered_setting_has_its_exponent(keys, exponent):
    assert rate(**keys).predicted == pytest.approx(exponent)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"basis": "haar"}, "Jackson's inequality (6) holds only up to s = 1,"),
        ({"basis": "db2"}, "Bernstein's inequality (7) holds only below s = 1,"),
        ({"basis": "db4", "operator": "volterra"}, "boundary conditions"),
        ({"basis": "legendre"}, "Bernstein"),
        ({"basis": "chebyshev", "operator": "identity"}, "under a weight"),
        ({"design": "gauss"}, "quadrature weights"),
        ({"design": {"kind": "random", "a": 2}}, "Assumption 2.7 fails"),
        (LEGENDRE | {"design": "gauss", "norm": END}, "Assumption 2.7 fails"),
        ({"operator": "abel"}, "Assumption 2.4 fails"),
        ({"operator": {"kind": "matrix", "values": [[1]]}}, "finite rank"),
        (LEGENDRE | {"norm": END, "beta": 0.8}, "where the basis peaks"),
    ],
)
def test_an_uncovered_setting_names_the_assumption(keys, reason):
    found = rate(**keys)
    assert found.predicted is None
    assert reason in found.source


@pytest.mark.parametrize(
    ("keys", "claim"),
    [
        ({"norm": "l1", "beta": 1}, "an upper bound"),
        ({"norm": "l1", "beta": 3}, "exact"),
        ({"norm": "l1", "prior": "series"}, "up to logarithms"),
        ({"norm": "l1", "prior": "histogram", "model": "density", "operator": "identity"}, "an up"),
        ({"norm": "point"}, "an upper bound"),
        ({"norm": END}, "exact"),
        (LEGENDRE | {"beta": 1}, "an upper bound"),
        ({"basis": "db4", "beta": 1}, "exact"),
    ],
)
def test_a_bias_that_may_be_smaller_makes_a_bound(keys, claim):
    assert rate(**keys).claim.startswith(claim)


@pytest.mark.parametrize(
    ("prior", "exponent"),
    [
        ("gaussian", 1 / 3),
        ("gaussian_mixture", 3 / 8),
        ("gaussian_adaptive", None),
        ("series", 1 / 2),
        ({"kind": "galerkin", "terms": 2}, 1 / 2),
        ({"kind": "galerkin", "terms": 1}, None),
    ],
)
@pytest.mark.parametrize("beta", [0.3, 3])
def test_a_list_of_coefficients_has_one_rate_whatever_beta_is(prior, exponent, beta):
    found = rate(operator="identity", truth=LISTED, prior=prior, beta=beta)
    assert found.predicted == pytest.approx(exponent)


def test_a_truth_of_amplitude_zero_leaves_only_the_noise():
    assert rate(truth={"kind": "power", "amplitude": 0}, beta=1).predicted == pytest.approx(2 / 7)


class Own(Power):
    pass


@pytest.mark.parametrize(
    ("prior", "claim", "log_power"),
    [
        ({"kind": "gaussian", "smoothness": 0.5}, "exact", 0),
        ({"kind": "gaussian", "smoothness": 2}, "an upper bound", 0),
        ("gaussian_mixture", "an upper bound", 0),
        ("gaussian_adaptive", "an upper bound", 2),
        ("series", "an upper bound", 6 / 5),  # The τ of Theorem 4.2.
    ],
)
def test_an_own_truth_may_be_smoother_than_declared(prior, claim, log_power):
    given = setting(operator="volterra", prior=prior, beta=1)
    found = predict(replace(given, truth=Own()), Target.RADIUS)
    assert found.claim.startswith(claim)
    assert found.log_power == pytest.approx(log_power)


class Harmonic(parts.DiagonalOperator):
    def singular_values(self, k):
        return np.exp(-k)


def test_another_severe_operator_is_not_given_the_rate_of_heat():
    found = predict(replace(setting(), operator=Harmonic()), Target.RADIUS)
    assert (found.predicted, found.minimax) == (None, None)


class Integral(parts.IntegralOperator):
    kind = "integral"
    smoothing: ClassVar[float] = 1

    def apply(self, functions, x, rule):
        return rule.integrate(functions, x, functions(x[:1]).shape[1])


class Vouched(Integral):
    caveat: ClassVar[None] = None


def test_an_integral_operator_has_a_rate_once_it_has_no_caveat():
    unknown, known = (
        predict(replace(setting(), operator=own), Target.RADIUS) for own in (Integral(), Vouched())
    )
    assert "not known for integral" in unknown.source
    assert (unknown.predicted, known.predicted) == (None, pytest.approx(1 / 5))

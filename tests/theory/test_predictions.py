"""Which assumption a setting fails, and the rates in other norms."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

from invstore import parts
from invstore.theory.predictions import predict
from invstore.theory.rate import Target
from tests.engine.cells import setting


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
        ({"design": "random"}, "Assumption 2.7 fails"),
        ({"operator": "abel"}, "Assumption 2.4 fails"),
        ({"operator": {"kind": "matrix", "values": [[1]]}}, "finite rank"),
        ({"norm": "point"}, "smoothness of f0 at that point"),
    ],
)
def test_an_uncovered_setting_names_the_assumption(keys, reason):
    found = rate(**keys)
    assert found.predicted is None
    assert reason in found.source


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
        predict(replace(setting(), operator=own), Target.RADIUS)
        for own in (Integral(), Vouched())
    )
    assert "not known for integral" in unknown.source
    assert (unknown.predicted, known.predicted) == (None, pytest.approx(1 / 5))

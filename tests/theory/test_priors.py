"""Predictions against exponents worked out by hand, and against what the engine measures."""

from dataclasses import replace

import numpy as np
import pytest

from invstore.parts import Law
from invstore.theory.predictions import predict
from invstore.theory.rate import Target
from tests.engine.cells import compute, setting

MIXTURE = {"kind": "gaussian_mixture", "smoothness": 1}


@pytest.mark.parametrize(
    ("prior", "beta", "exponent", "claim"),
    [
        ({"kind": "gaussian", "smoothness": 2}, 1, 1 / 7, "exact, pointwise in smoothness"),
        ({"kind": "gaussian", "smoothness": 2, "scale_exponent": 0.2}, 1, 1 / 5, "exact, point"),
        (MIXTURE, 1, 1 / 5, "exact, adaptive"),
        (MIXTURE, 3, 1 / 4, "exact, adaptive"),
        ("gaussian_adaptive", 3, 1 / 3, "exact, adaptive"),
        ("series", 2, 2 / 7, "exact, adaptive"),
        ({"kind": "series", "terms": "optimal"}, 2, 2 / 7, "exact, pointwise"),
        ({"kind": "gaussian_adaptive", "upper": 2}, 3, 2 / 7, "exact, adaptive"),
        ("galerkin", 2, 2 / 7, "exact, pointwise in smoothness"),
    ],
)
def test_volterra_exponents(prior, beta, exponent, claim):
    rate = predict(setting(operator="volterra", prior=prior, beta=beta), Target.RADIUS)
    assert (rate.predicted, rate.minimax) == pytest.approx((exponent, beta / (2 * beta + 3)))
    assert rate.claim.startswith(claim)


def test_heat_has_powers_of_log_n():
    rate = predict(setting(operator="heat", beta=3), Target.RADIUS)
    assert (rate.base, rate.predicted, rate.minimax) == ("log n", 0.5, 1.5)


@pytest.mark.parametrize(
    ("keys", "assumption"),
    [
        ({"prior": {"kind": "series", "coefficients": "student"}}, "violate (26)"),
        ({"prior": {"kind": "series", "terms": 5}}, "fixed number of terms"),
        ({"prior": {"kind": "series", "decay": 2}}, "decay <= beta"),
        ({"prior": MIXTURE | {"power": 3}}, "Assumption 5.2"),
        ({"prior": {"kind": "gaussian", "smoothness": 0.4}}, "smoothness + gamma > d/2"),
        ({"truth": "lacunary", "beta": 0.4}, "beta + gamma > d/2"),
        ({"prior": MIXTURE, "operator": "heat"}, "Assumption 2.5"),
        ({"prior": "series", "operator": "heat"}, "decay must be larger"),
        ({"prior": {"kind": "gaussian", "scale_exponent": 1}}, "interpolates"),
        ({"norm": "point", "operator": "heat"}, "severely smoothing"),
        ({"norm": "sup", "operator": "heat"}, "severely smoothing"),
    ],
)
def test_a_setting_outside_the_theorems_names_the_assumption(keys, assumption):
    rate = predict(setting(**keys), Target.RADIUS)
    assert rate.predicted is None
    assert assumption in rate.source


def test_a_tail_that_overflows_is_not_taken_for_a_heavy_one():
    class Secant(Law):
        def log_density(self, x):
            return -np.log(np.cosh(x))

    given = setting(prior="series")
    prior = given.prior.model_copy(update={"coefficients": Secant()})
    assert "not finite" in predict(replace(given, prior=prior), Target.RADIUS).source


def gaussian(smoothness, **more):
    return {"kind": "gaussian", "smoothness": smoothness, **more}


@pytest.mark.parametrize("beta", [0.5, 1, 2])
@pytest.mark.parametrize(
    ("prior", "tolerance", "seeds"),
    [
        *((gaussian(a), 0.01, 2000) for a in (0.5, 1, 2)),
        *((gaussian(1, scale_exponent=s), 0.015, 500) for s in (-0.1, 0.15)),
        ({"kind": "gaussian_mixture", "smoothness": 2}, 0.015, 200),
        ("gaussian_adaptive", 0.015, 200),
        ("series", 0.01, 300),
        ("galerkin", 0.015, 1000),
    ],
)
def test_measured_exponents_are_the_predicted_ones(prior, tolerance, seeds, beta):
    keys = {"operator": "volterra", "prior": prior, "beta": beta}
    small, large = (compute(n=n, seeds=seeds, **keys) for n in (10**8, 10**12))
    for name, target in [("error", Target.ERROR), ("prediction_error", Target.PREDICTION)]:
        rate = predict(setting(**keys), target)
        fall = small[name].mean() / large[name].mean() * (12 / 8) ** rate.log_power
        assert np.log(fall) / np.log(1e4) == pytest.approx(rate.predicted, abs=tolerance), name

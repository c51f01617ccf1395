"""Predicted rates in density estimation and classification."""

import pytest

from invstore.theory.predictions import predict
from invstore.theory.rate import Target
from tests.engine.cells import setting

MATCHED = {"kind": "gaussian", "smoothness": "beta"}


@pytest.mark.parametrize(
    ("keys", "predicted", "minimax"),
    [
        ({"prior": "histogram", "beta": 0.5, "truth": "lacunary"}, 1 / 4, 1 / 4),
        ({"prior": "histogram", "beta": 2}, 1 / 3, 2 / 5),
        ({"prior": {"kind": "histogram", "bins": 8}}, None, 1 / 3),
        ({"prior": "kernel_mixture", "beta": 2}, 2 / 5, 2 / 5),
        ({"prior": MATCHED, "beta": 2, "norm": "l1"}, 2 / 5, 2 / 5),
        ({"prior": {"kind": "gaussian", "smoothness": 2}}, 1 / 5, 1 / 3),
        ({"model": "binary", "prior": MATCHED, "design": "random"}, 1 / 3, 1 / 3),
        ({"model": "binary", "design": {"kind": "random", "a": 3}}, None, 1 / 3),
    ],
)
def test_the_rates_are_those_of_the_notes(keys, predicted, minimax):
    rate = predict(setting(**{"model": "density"} | keys), Target.RADIUS)
    assert (rate.predicted, rate.minimax) == pytest.approx((predicted, minimax))


def test_the_excess_risk_has_four_thirds_of_the_exponent():
    rate = predict(setting(model="binary", prior=MATCHED, beta=2), Target.RISK)
    assert rate.predicted == pytest.approx(8 / 15)


@pytest.mark.parametrize(
    ("margin", "keys", "error", "risk"),
    [
        (0.5, {}, 2 / 5, 2 / 5 * 6 / 5),
        (2, {}, 1 / 5, 1 / 5 * 3 / 2),  # The cusp |x|^(1/2) has the smoothness 1.
        (2, {"prior": "series"}, 1 / 3, 1 / 3 * 3 / 2),
        (0.2, {"beta": 7}, 7 / 15, 7 / 15 * 12 / 11),  # x^5 is no cusp.
        (2, {"truth": "lacunary", "beta": 1}, 1 / 6, None),
    ],
)
def test_a_margin_sets_the_power_of_the_risk_and_limits_the_smoothness(margin, keys, error, risk):
    model = {"kind": "binary", "margin": margin}
    cell = setting(**{"model": model, "prior": MATCHED, "beta": 2} | keys)
    assert predict(cell, Target.ERROR).predicted == pytest.approx(error)
    found = predict(cell, Target.RISK)
    assert found.predicted == pytest.approx(risk)
    assert risk is None or found.claim.startswith("an upper bound, ")

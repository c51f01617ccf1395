import numpy as np
import pytest

from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.regressors import Regressors
from invstore.engine.fitting.wide import Padded
from invstore.engine.functions import View
from invstore.engine.operators import Identity, Volterra


@pytest.mark.parametrize("operator", [Identity(), Volterra()])
@pytest.mark.parametrize("rows", [100, 5000])
def test_the_reduced_rows_give_every_sum_of_squared_residuals(operator, rows):
    rng = np.random.default_rng(0)
    x = np.append([0, 1], np.round(rng.random(rows - 2), 4))
    x = np.where((x > 0.3) & (x < 0.7), x / 4, x)  # A gap, and so empty panels.
    regressors, sd = (
        Regressors(operator, Padded(), 70, operator.nature.has_offset),
        1 + rng.random(rows),
    )
    c = rng.standard_normal(regressors.width)
    noise = 1e-7 * rng.standard_normal(rows)
    data = Measurements.pooled(x, regressors(View(x, True)) @ c + noise, sd)
    for reduced in (data.triangle(regressors), data.stepped(regressors, 2)):
        squares = np.sum((reduced @ np.append(c, -1)) ** 2)
        assert squares == pytest.approx(np.sum((noise / sd) ** 2), rel=1e-5, abs=0)

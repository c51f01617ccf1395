"""A study's prior on a user's data, with what they leave open taken from a default fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from invstore.engine.bases.basis import System
from invstore.engine.fitting.gaussian import gaussian_posterior
from invstore.engine.fitting.matern import default_posterior
from invstore.engine.fitting.measured import measured
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.series import SeriesPosterior
from invstore.engine.fitting.task import Task
from invstore.engine.functions import RandomFunction, View
from invstore.engine.hierarchy import Continuous, Fixed
from invstore.engine.operators import Operator
from invstore.engine.priors.prior import Expansion

_LEAST_NOISE = 1e-5  # Of the range of y. Below it the evidence is lost to rounding.
_FEW = 64  # Terms.


class Named(NamedTuple):
    function: RandomFunction
    unit: float  # Of the prior's scale.
    waves: int  # So many follow the data.


def named_posterior(
    data: Measurements,
    operator: Operator,
    prior: Expansion,
    *,
    system: System,
    offset: bool,
    unit: float | None,
) -> Named:
    """`unit` is that of the prior's scale. If it is not given, it is the size of f."""
    task = Task(data=data, offset=offset, free_scale=unit is None, sigma=1, terms=_FEW)
    if unit is None or not data.known or data.y.size > _FEW:
        pilot = default_posterior(data, operator, offset)
        task = replace(task, terms=pilot.waves // 2)
        if not data.known:
            task = replace(task, sigma=max(pilot.extras()["posterior_sigma"].item(), _LEAST_NOISE))
        if unit is None:
            side = round(1000 ** (1 / operator.dimension))
            view = View(operator.domain.lattice((np.arange(side) + 0.5) / side))
            unit = float(np.sqrt(np.mean(np.hypot(*pilot.marginals(view).moments()) ** 2)))
    scaled = prior.model_copy(update={"scale": prior.scale * unit})
    hierarchy = scaled.hierarchy(measured(task, operator, task.sigma))
    hierarchy = replace(hierarchy, operator=operator, basis=system)
    if isinstance(hierarchy, Fixed | Continuous) and hierarchy.law.is_gaussian:
        return Named(gaussian_posterior(task, hierarchy), unit, 2 * task.terms)
    return Named(SeriesPosterior(task, hierarchy), unit, 2 * task.terms)

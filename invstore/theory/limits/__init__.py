"""The exponent as n grows without bound, computed from the exact risk. It needs no theorem."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from invstore.engine.norms import UNIFORM, Norm
from invstore.engine.observations import Regular, white_noise
from invstore.engine.operators import DiagonalOperator
from invstore.engine.priors.prior import Prior
from invstore.engine.sequences.coefficients import ZERO
from invstore.engine.setting import Setting
from invstore.theory.limits.methods import LinearMethod, ignores_beta, scales
from invstore.theory.limits.problems import Limit, Problem
from invstore.theory.limits.risk import SquaredTruth
from invstore.theory.limits.sequences import Logarithm
from invstore.theory.rate import Target

__all__ = ["Limit", "Limits"]


class Limits:
    """Those of the settings of one grid, which share most of the work."""

    def __init__(self, sizes: list[int]) -> None:
        self.sizes = sizes  # At which the exact risk is wanted too.
        self._problem = lru_cache(64)(self._pose)
        self._ignores_beta = lru_cache(64)(ignores_beta)
        self._kappa = lru_cache(64)(lambda operator: Logarithm(operator.singular_values))
        self._truth = lru_cache(4096)(lambda truth, *at: SquaredTruth(truth.coefficients(*at)))

    def __call__(self, setting: Setting) -> dict[Target, Limit]:
        """There are none unless the method is linear and the problem diagonal."""
        prior, operator, at_points = setting.prior, setting.operator, setting.model.has_design
        if setting.unmet() or not (
            setting.model.is_gaussian and isinstance(operator, DiagonalOperator)
        ):
            return {}
        # Evenly spread points are as good as white noise while they outnumber the informed terms.
        if at_points and setting.design.law != UNIFORM:
            return {}
        try:
            with np.errstate(all="ignore"):
                beta = 1 if self._ignores_beta(prior, operator) else setting.beta
                problem = self._problem(
                    prior, operator, setting.norm, at_points, beta, setting.sigma
                )
                at = setting.beta, operator.dimension
                return problem.limits(self._truth(setting.truth, *at)) if problem else {}
        except Exception:  # A user's part need not work at such sizes.
            return {}

    def _pose(
        self,
        prior: Prior,
        operator: DiagonalOperator,
        norm: Norm,
        at_points: bool,
        beta: float,
        sigma: float,
    ) -> Problem | None:
        data = white_noise(operator, ZERO, beta, 1, 1)
        weights = norm.weights(replace(data, sample=Regular(1) if at_points else None))
        is_diagonal = prior.system(operator) == operator.basis
        if not (weights and is_diagonal and scales(prior, operator, beta, 1)):
            return None
        method = LinearMethod(prior, operator, self._kappa(operator), beta, sigma)
        return Problem(
            method, math.log2(weights(np.array([2.0]))[0]), np.log(self.sizes), at_points
        )

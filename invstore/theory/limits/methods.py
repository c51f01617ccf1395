"""A linear method on a diagonal problem, at sample sizes of any magnitude."""

import math
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, Ranks
from invstore.engine.hierarchy import Fixed, Truncated
from invstore.engine.observations import white_noise
from invstore.engine.operators import DiagonalOperator
from invstore.engine.priors.prior import Expansion, Prior
from invstore.engine.priors.series import Galerkin, number_of_terms
from invstore.engine.sequences.coefficients import ZERO
from invstore.theory.limits.sequences import LAST_RANK, Logarithm

REACH = math.log(1e300)  # The largest log n at which a prior can be asked for its scales.

_JUST = 1e-3
_SECTIONS = np.linspace(0, 1, 65)
_PROBES = np.union1d(np.arange(1.0, 100), np.geomspace(100, 1e100, 400).round())


def scales(prior: Prior, operator: DiagonalOperator, beta: float, n: float) -> RankFunction | None:
    """The prior's sds, if the estimate is linear in the data. Least squares has infinite ones."""
    data = white_noise(operator, ZERO, beta, n, 1)  # type: ignore[arg-type]
    if isinstance(prior, Galerkin):
        terms = float(number_of_terms(prior.terms, data))
        return lambda k: np.where(k <= terms, np.inf, 0)
    match hierarchy := isinstance(prior, Expansion) and prior.hierarchy(data):
        case Fixed() if hierarchy.law.is_gaussian:
            return hierarchy.scales
        case Truncated() if hierarchy.law.is_gaussian and hierarchy.terms:
            return hierarchy.given(float(hierarchy.terms)).scales
    return None


def ignores_beta(prior: Prior, operator: DiagonalOperator) -> bool:
    """Then one method serves every truth."""
    try:
        sds = scales(prior, operator, None, 1e6)  # type: ignore[arg-type]
        return sds is None or sds(_PROBES) is not None
    except TypeError:
        return False


class LinearMethod:
    """Ranks k have a row for each log n."""

    def __init__(
        self, prior: Prior, operator: DiagonalOperator, kappa: Logarithm, beta: float, sigma: float
    ) -> None:
        # Then the optimal number of terms is needed at sizes that no float holds: see `_room`.
        self._is_cut = operator.smoothing == math.inf and dict(prior).get("terms") == "optimal"
        if self._is_cut:
            prior = prior.model_copy(update={"terms": LAST_RANK})
        self._prior, self._operator, self._beta, self._sigma = prior, operator, beta, sigma
        self._known: dict[float, Logarithm] = {}
        self.log_singular_values = kappa

    def log_precision(self, log_kappa: Floats, log_n: Floats) -> Floats:
        """log(κ²/ε²)."""
        return 2 * log_kappa + (log_n[:, None] - 2 * math.log(self._sigma))

    def log_scales(self, k: Ranks, log_n: Floats) -> Floats:
        """log √λ."""
        return np.where(self._room(k, log_n) < 0, -np.inf, self._uncut(k, log_n))

    @cached_property
    def rescaling(self) -> float | None:
        """The s for which n only multiplies all sds by n^s, if there is one. Then n may be any."""
        first, *later = (self._at(x)(_PROBES) for x in (0, 50, 150))
        power = 0 if later[0][0] == first[0] else round(float(later[0][0] - first[0]) / 50, 9)
        moved = (first + 50 * power, first + 150 * power)
        return power if np.allclose(later, moved, rtol=1e-6, atol=1e-6) else None

    def balance(self, log_n: Floats) -> Floats:
        """The last rank that is informed, or 1, to five digits."""
        low, width = np.zeros((log_n.size, 1)), math.log(LAST_RANK)
        for _ in range(4):
            informed = self._information(np.exp(low + width * _SECTIONS).round(), log_n) >= 0
            low += width * (_SECTIONS * informed).max(axis=1, keepdims=True).clip(max=63 / 64)
            width /= 64
        return np.exp(low[:, 0]).round()

    def size_for(self, rank: float, low: float, high: float) -> float:
        """The log n between these at which the rank is just informed."""

        def excess(log_n: float) -> float:
            return float(self._information(np.array([[rank]]), np.array([log_n]))[0, 0]) - _JUST

        below, above = excess(low), excess(high)
        for _ in range(20):  # By false position, or across a jump by halving.
            share = below / (below - above) if math.isfinite(below - above) else 0.5
            if abs(found := excess(middle := low + share * (high - low))) < _JUST:
                return middle
            if found > 0:
                high, above = middle, found
            else:
                low, below = middle, found
        return high

    def _information(self, k: Ranks, log_n: Floats) -> Floats:
        """At least 0 for a term that is used and has r ≥ 1."""
        precision = self.log_precision(self.log_singular_values(k), log_n)
        return np.minimum(precision + 2 * self._uncut(k, log_n), self._room(k, log_n))

    def _room(self, k: Ranks, log_n: Floats) -> Floats | float:
        """At least 0 up to `DiagonalOperator.optimal_terms`, which has nκ² ≥ k^(2β)."""
        if not self._is_cut:
            return math.inf
        logs = self.log_singular_values(k) - self._beta * np.log(k)
        return np.asarray(log_n[:, None] + 2 * logs)

    def _uncut(self, k: Ranks, log_n: Floats) -> Floats:
        if self.rescaling is not None:
            return self._at(0)(k) + self.rescaling * log_n[:, None]
        return np.array([self._at(x)(own) for own, x in zip(k, log_n.tolist(), strict=True)])

    def _at(self, log_n: float) -> Logarithm:
        if log_n not in self._known:
            sds = scales(self._prior, self._operator, self._beta, math.exp(log_n))
            if sds is None:
                raise ValueError("the method is not linear")
            self._known[log_n] = Logarithm(sds)
        return self._known[log_n]

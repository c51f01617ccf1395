"""Random settings of linear methods, each with the rate of its radius in closed form."""

from typing import Any, NamedTuple

import numpy as np

from invstore import parts

_OPTIMAL = {"kind": "series", "terms": "optimal"}
_WEAK = {"kind": "sobolev", "order": -0.5}


class Damped(parts.Truth):
    """The power truth, over a power of log k."""

    power: float = 1.0

    def coefficients(self, beta: float, dimension: int) -> parts.Wave:
        return parts.Wave(lambda k: k ** (-beta - 0.5) / np.log(np.e + k) ** self.power)


class Logarithmic(parts.DiagonalOperator):
    """κ_k = 1/(k·log(e + k))."""

    def singular_values(self, k: np.ndarray) -> np.ndarray:
        return 1 / (k * np.log(np.e + k))


class Severe(parts.DiagonalOperator):
    """κ_k = exp(−(k − ½)^power/4)."""

    power: float = 1.0

    def singular_values(self, k: np.ndarray) -> np.ndarray:
        return np.exp(-((k - 0.5) ** self.power) / 4)


class Known(NamedTuple):
    keys: dict[str, Any]
    exponent: float
    log_power: float = 0.0
    oscillates: bool = False


def setting(seed: int) -> Known:
    rng = np.random.default_rng(seed)
    a, beta, gamma = rng.uniform(0.7, 3, 3).round(2).tolist()
    d, s = int(rng.integers(1, 4)), round(rng.uniform(-0.3, 0.1), 2)
    prior = {"kind": "gaussian", "smoothness": a}
    blur = {"kind": "convolution", "gamma": gamma, "dim": d}
    least, order = min(a, beta), 2 * a + 2 * gamma + d

    def known(
        exponent: float, log_power: float = 0, oscillates: bool = False, **keys: Any
    ) -> Known:
        return Known({"prior": prior, "beta": beta} | keys, exponent, log_power, oscillates)

    rescaled = min((1 + 2 * s) * beta / order, (1 + 2 * s) * a / order - s)
    kinds = [
        known(least / order, operator=blur, truth="oscillating"),
        known(rescaled, operator=blur, prior=prior | {"scale_exponent": s}),
        known((least + 0.5) / (2 * a + 5), operator="poisson", norm=_WEAK),
        # The bias just saturates, so each octave of terms adds as much to it.
        known(0.1, 0.5, beta=2 * a + 1, prior=prior | {"scale_exponent": -0.45}),
        known(beta / (2 * beta + 3), operator="volterra", prior=_OPTIMAL),
        known(a / (4 * a + 6), -gamma, operator="volterra", truth=Damped(power=gamma), beta=a / 2),
        known(least / (2 * a + 3), 2 * least / (2 * a + 3), operator=Logarithmic()),
        known(least / 2, operator={"kind": "heat", "time": gamma / 100}),
        known(least / (1 + d % 2), operator=Severe(power=1 + d % 2)),
        known(least / (2 * a + 3), 0, True, operator="volterra", truth="lacunary"),
    ]
    return kinds[seed % len(kinds)]

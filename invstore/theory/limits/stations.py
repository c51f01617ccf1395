"""The astronomically large sizes n at which a risk is read."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.theory.limits.methods import REACH, LinearMethod

COUNT = 5

_FARTHEST = 1e12  # Of log n, as it must still be exact to 0.001.
# Numbers of informed ranks.
_ENOUGH = 1e4  # With fewer, no limit can be read.
_MANY = 1e10  # With fewer, the risk moves in steps as each one joins.
_PLENTY = 1e26  # With fewer, n goes past the range of a float if the prior allows it.
_MOST = 1e250


class Stations(NamedTuple):
    log_n: Floats
    balance: Floats
    is_severe: bool  # Whether the balance grows more slowly than any power of n.


def stations(method: LinearMethod, spikes: Floats | None) -> Stations:
    """An endless truth's spikes end somewhere, so the balance must stay well before the last."""
    log_n, balance = _within_range(method)
    is_severe = False
    if balance[-1] < _PLENTY or balance[-1] / balance[0] < balance[-1] ** 0.4:
        if method.rescaling is None and balance[-1] < _ENOUGH:
            raise ValueError("too few terms are informed at the sizes that a float can hold")
        far = _FARTHEST * np.geomspace(1e-3, 1, COUNT)
        if method.rescaling is not None and (ranks := method.balance(far))[-1] < _MOST:
            log_n, balance, is_severe = far, ranks, bool(ranks[0] < ranks[-1])
        elif method.rescaling is not None:
            log_n = log_n * np.log(_PLENTY) / np.log(balance[-1] + 1)
            balance = method.balance(log_n)
    if balance[0] == balance[-1] or (spikes is None and not is_severe and balance[0] > _MANY):
        return Stations(log_n, balance, is_severe)
    # The risk oscillates. It is read each time that a rank has just got r = 1: at one phase, and
    # at the peak of the variance.
    if spikes is not None:
        last = spikes[-1] / 2**14
        wanted = np.geomspace(min(balance[0], last**0.45), min(balance[-1], last), COUNT)
        balance = spikes[spikes.searchsorted(wanted, "right") - 1]
    ends = 0.0, float(log_n[-1]) * (1 if method.rescaling is None else 1.01)
    return Stations(np.array([method.size_for(k, *ends) for k in balance]), balance, is_severe)


def _within_range(method: LinearMethod) -> tuple[Floats, Floats]:
    """A scale that grows with n, or the balance, may leave the range of a float before n does."""
    for top in REACH, REACH / 3, REACH / 15:
        log_n = top * np.linspace(0.4, 1, COUNT)
        with suppress(OverflowError):
            if (balance := method.balance(log_n))[-1] < _MOST:
                return log_n, balance
    raise ValueError("too many terms are informed")

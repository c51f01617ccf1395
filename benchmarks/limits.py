"""Computed limits against known rates, and what they cost."""

import tempfile
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.known_rates import setting
from benchmarks.measuring import Figure, seconds
from invstore import Store
from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.setting import Setting
from invstore.theory.limits import Limits

SETTINGS = 200
FRAME: dict[str, Any] = {
    "name": "known",
    "model": "white_noise",
    "n": [10**4, 10**5, 10**6],
    "seeds": 10,
}


def row(seed: int) -> dict[str, Any]:
    known = setting(seed)
    with tempfile.TemporaryDirectory() as folder:
        Store(folder).run(FRAME | known.keys, workers=1, progress=False)
        rates = Store(folder).open("known").compute().invstore.rates
    parts = Setting.from_plain(expand(parse(FRAME | known.keys)).settings[0].plain)
    true, false = (rates(predicted=known.exponent + more).squeeze() for more in (0, 0.005))
    return {
        "oscillates": known.oscillates,
        "agrees": (true.verdict.item(), true.limit_method.item()) == ("agrees", "computed"),
        "miss": abs(float(true.limit) - known.exponent),
        "log_miss": abs(float(true.limit_log_power) - known.log_power),
        "false_agrees": bool(false.verdict == "agrees"),
        "ms": 1e3 * seconds(lambda: Limits(FRAME["n"])(parts), 3),
    }


def declaring(priors: int, betas: int) -> float:
    """The time to declare a grid, over that without limits."""

    def once() -> float:
        smoothness = np.random.default_rng().uniform(0.5, 3, priors).tolist()
        grid = {"prior": {"kind": "gaussian", "smoothness": smoothness}, "operator": "volterra"}
        study = FRAME | grid | {"beta": np.linspace(0.5, 3, betas).tolist()}
        with tempfile.TemporaryDirectory() as folder:
            return seconds(lambda: Store(folder).declare(study))

    with mock.patch.object(Limits, "__call__", return_value={}):
        without = once()
    return once() / without


def measure() -> Iterator[Figure]:
    table = pd.DataFrame(map(row, range(SETTINGS)))
    steady = table[~table.oscillates]
    yield Figure("true exponents that agree", table.agrees.sum(), "", at_least=SETTINGS)
    yield Figure("greatest error of the exponent", steady.miss.max(skipna=False), "", at_most=1e-4)
    yield Figure("of the power of log n", steady.log_miss.max(skipna=False), "", at_most=0.02)
    yield Figure("with 0.005 added, those that agree", table.false_agrees.sum(), "", at_most=0)
    yield Figure("median time", table.ms.median(), "ms")
    yield Figure("longest time", table.ms.max(), "ms", at_most=20)
    yield Figure("declaring 100 priors × 100 β, over that without limits", declaring(100, 100))
    yield Figure("2,000 priors × 1 β", declaring(2000, 1))

"""The excess risk of single cells, against independent chains with up to ten times the draws."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Figure
from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.sampling.chains import Chains
from invstore.engine.sampling.pooled import PooledSeries
from invstore.engine.setting import Setting
from invstore.engine.solver import solve

SEEDS = 24
MATCHED = {"kind": "gaussian", "smoothness": "beta"}
STUDIES = [
    *({"prior": MATCHED, "n": n} for n in (300, 10**4, 10**8)),
    *({"prior": "series", "n": n} for n in (10**4, 10**8)),
    {"prior": MATCHED, "beta": 1, "n": 10**4},
    {"prior": "gaussian_mixture", "n": 10**4},
]


def risks(study: dict[str, Any], seed: int) -> list[float]:
    """The one that is stored, and the reference."""
    shared = {"model": "binary", "design": "random", "beta": 2, "seeds": 1}
    [record] = expand(parse(shared | study)).settings
    data, posterior = solve(Setting.from_plain(record.plain), study["n"], seed)
    series = posterior.function().series
    longer = PooledSeries(Chains(series.chains.target, np.random.default_rng(seed)))
    longer.enough = min(10 * series.enough, 300_000)
    observation = data.observation(series.basis)
    return [observation.variables(own, own)["excess_risk"][0] for own in (series, longer)]


def measure() -> Iterator[Figure]:
    with threadpool_limits(1):
        pairs = np.array([[risks(study, seed) for seed in range(SEEDS)] for study in STUDIES])
    stored, reference = np.moveaxis(pairs, 2, 0)
    of_own = 100 * np.abs(stored / reference - 1)
    of_mean = 100 * (stored - reference) / reference.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.mean(of_mean**2, axis=1))
    yield Figure("error of a cell over its own risk: median", np.median(of_own), "%", at_most=1)
    yield Figure("the same: 9 cells in 10 are within", np.quantile(of_own, 0.9), "%")
    yield Figure("the same: worst", of_own.max(), "%")
    yield Figure("its rms over the mean risk: best configuration", spreads.min(), "%")
    yield Figure("the same: worst configuration", spreads.max(), "%", at_most=2)
    yield Figure("error of the mean over seeds: worst", np.abs(of_mean.mean(axis=1)).max(), "%")

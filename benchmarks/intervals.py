"""Whether intervals and standard errors mean what they say, over 1,000 disjoint sets of seeds."""

import tempfile
from collections.abc import Iterator

import xarray as xr

from benchmarks.measuring import Figure
from invstore import Store

REPEATS, SEEDS = 1000, 20
STUDY = {
    "name": "repeats",
    "operator": "volterra",
    "prior": {"kind": "gaussian", "smoothness": [0.5, 1, 2]},
    "beta": [0.5, 1, 2],
    "n": [10**power for power in (4, 6, 8, 10)],
    "seeds": REPEATS * SEEDS,
}


def extremes(what: str, values: xr.DataArray, unit: str, low: float, high: float) -> list[Figure]:
    return [
        Figure(f"{what}, least", float(values.min()), unit, at_least=low),
        Figure(f"{what}, most", float(values.max()), unit, at_most=high),
    ]


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        Store(folder).run(STUDY)
        cells = Store(folder).open("repeats")[["radius", "error"]].compute()
    sets = cells.drop_vars("seed").coarsen(seed=SEEDS).construct(seed=("repeat", "seed"))
    for metric in cells.data_vars:
        limit, found = cells.invstore.rates(metric).exponent, sets.invstore.rates(metric)
        covered = ((found.exponent_low <= limit) & (limit <= found.exponent_high)).mean("repeat")
        yield from extremes(f"coverage of the exponent of {metric}", 100 * covered, "%", 92, 98)
    results = {
        "summary": sets.invstore.summary(),
        "compare": sets.invstore.compare({"prior_smoothness": 1}).isel(prior=[0, 2]),
    }
    for name, result in results.items():
        ratios = [
            (result[f"{metric}_se"] ** 2).mean("repeat") ** 0.5 / result[metric].std("repeat")
            for metric in cells.data_vars
        ]
        what = f"{name}: standard error over the spread"
        yield from extremes(what, xr.concat(ratios, "metric"), "×", 0.9, 1.1)

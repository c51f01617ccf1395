"""An engine that costs next to nothing, so that what is measured is the store."""

import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from invstore.runs.running import Done
from invstore.store import Store

VARIABLES = ("radius", "error", "spread", "credible_radius", "covered", "prediction_error")


class Trivial:
    batch = 2**16

    def prepare(self, setting: Any, n: int) -> Callable[[Any], dict[str, Any]]:
        scale = n ** -(setting["beta"] / 4)
        return lambda seeds: dict.fromkeys(VARIABLES, scale * (1 + (seeds & 7) / 8))


def study(priors: int, betas: int, seeds: int) -> dict[str, Any]:
    """With ten sizes."""
    return {
        "name": "study",
        "operator": "volterra",
        "prior": {"kind": "gaussian", "smoothness": 1 + np.arange(priors) / 100},
        "beta": 1 + np.arange(betas) / 100,
        "n": [10**power for power in range(1, 11)],
        "seeds": seeds,
    }


def run(path: Path | str, source: Any) -> Done:
    """All of a run on one worker: it declares, computes, commits and publishes."""
    with mock.patch("invstore.runs.prospect.Engine", Trivial):
        return Store(path).run(source, workers=1, progress=False)


def alone(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The function's result from a process of its own, and the most memory that took, in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result, unit = function(*arguments), 1 if sys.platform == "darwin" else 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6

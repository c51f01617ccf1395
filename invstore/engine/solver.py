"""The engine's front: from configurations and seeds to named arrays."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.data import Data
from invstore.engine.meshes.inference import in_any_norm
from invstore.engine.noise import Noise, stream
from invstore.engine.posterior import Estimate, Inference
from invstore.engine.setting import Setting
from invstore.errors import LimitError

_BATCH_NORMALS = 2**20


class Engine:
    """Computes several configurations on one batch of seeds after another.

    Configurations with the same noise key and n share one draw of the noise.
    """

    def __init__(self) -> None:
        # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each
        # batch's arrays go back to the system, and a sixth of the time is page faults.
        np.empty(2**25 - 2**16, np.uint8)
        self._width, self._batch = 1, Inference.batch
        self._drawn: tuple[str, Noise] | None = None

    @property
    def batch(self) -> int:
        """How many seeds to compute at once, for the configurations prepared so far."""
        return self._batch

    def prepare(self, plain: Mapping[str, Any], n: int) -> Callable[[Ints], dict[str, Floats]]:
        """Does the work that all seeds share, and returns the function that does the rest."""
        setting = Setting.from_plain(plain)
        measure = partial(_finite, level=setting.level, outside=setting.outside_at(n))
        if not setting.model.is_shared(setting):
            self._batch = 1
            return lambda seeds: _joined(
                [measure(solve(setting, n, seed)[1]) for seed in seeds.tolist()]
            )
        inference = in_any_norm(setting.prior.infer, _simulate(setting, n, 0), setting.norm)
        if inference.width > self._width:
            self._width, self._drawn = inference.width, None
        self._batch = min(self._batch, inference.batch, max(1, _BATCH_NORMALS // self._width))
        key = stream_key(setting, n)
        return lambda seeds: measure(inference.posterior(self._noise(key, seeds)))

    def _noise(self, key: str, seeds: Ints) -> Noise:
        drawn = self._drawn
        if drawn is None or drawn[0] != key or not np.array_equal(drawn[1].seeds, seeds):
            drawn = self._drawn = key, Noise(key, seeds, self._width)
        return drawn[1]


def solve(setting: Setting, n: int, seed: int) -> tuple[Data, Estimate]:
    """One cell on its own."""
    data = _simulate(setting, n, seed)
    inference = in_any_norm(setting.prior.infer, data, setting.norm)
    return data, inference.posterior(
        Noise(stream_key(setting, n), np.array([seed]), inference.width)
    )


def stream_key(setting: Setting, n: int) -> str:
    return f"{setting.noise_key}/{n}"


def _simulate(setting: Setting, n: int, seed: int) -> Data:
    return setting.model.simulate(setting, n, stream(stream_key(setting, n), seed, "data"))


def _finite(estimate: Estimate, level: float, outside: float | None) -> dict[str, Floats]:
    metrics = estimate.variables(level, outside)
    for name, values in metrics.items():
        if not np.isfinite(values).all():
            raise LimitError(f"{name} is outside the range of floating-point numbers")
    return metrics


def _joined(cells: list[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([cell[name] for cell in cells]) for name in cells[0]}

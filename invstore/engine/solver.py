"""The engine's front: from configurations and seeds to named arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from invstore.engine.arrays import Floats, Ints
from invstore.engine.noise import Noise
from invstore.engine.setting import Setting
from invstore.errors import LimitError

_BATCH_NORMALS = 2**21
_BATCH_SEEDS = 4096


class Engine:
    """Computes several configurations on one batch of seeds after another.

    Configurations with the same noise key and n share one draw of the noise.
    """

    def __init__(self) -> None:
        self._width = 1
        self._drawn: tuple[str, Noise] | None = None

    @property
    def batch(self) -> int:
        """How many seeds to compute at once, for the configurations prepared so far."""
        return min(_BATCH_SEEDS, max(1, _BATCH_NORMALS // self._width))

    def prepare(self, plain: Mapping[str, Any], n: int) -> Callable[[Ints], dict[str, Floats]]:
        """Does the work that all seeds share, and returns the function that does the rest."""
        setting = Setting.from_plain(plain)
        inference = setting.prior.infer(setting.model.simulate(setting, n))
        if inference.width > self._width:
            self._width, self._drawn = inference.width, None

        def compute(seeds: Ints) -> dict[str, Floats]:
            noise = self._noise(f"{setting.noise_key}/{n}", seeds)
            metrics = inference.posterior(noise).metrics(setting.level)
            for name, values in metrics.items():
                if not np.isfinite(values).all():
                    raise LimitError(f"{name} is outside the range of floating-point numbers")
            return metrics

        return compute

    def _noise(self, key: str, seeds: Ints) -> Noise:
        drawn = self._drawn
        if drawn is None or drawn[0] != key or not np.array_equal(drawn[1].seeds, seeds):
            drawn = self._drawn = key, Noise(key, seeds, self._width)
        return drawn[1]

"""Measures any posterior in a norm that needs a mesh."""

from collections.abc import Callable

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.data import Data
from invstore.engine.drawn import Drawn
from invstore.engine.meshes.ruler import MeshRuler
from invstore.engine.noise import Noise, stream
from invstore.engine.norms import L2, Norm
from invstore.engine.posterior import DISTANCES, Estimate, Inference, Posterior


def in_any_norm(infer: Callable[[Data, Norm], Inference], data: Data, norm: Norm) -> Inference:
    """Methods for Gaussian data know only quadratic norms, but any of them can give draws."""
    if norm.is_quadratic or not data.is_gaussian:
        return infer(data, norm)
    return _OnMesh(infer(data, L2()), data, norm)


class _OnMesh(Inference):
    batch = 1

    def __init__(self, inner: Inference, data: Data, norm: Norm) -> None:
        self._inner, self._data, self._norm, self.width = inner, data, norm, inner.width

    def posterior(self, noise: Noise) -> Estimate:
        [seed], inner = noise.seeds.tolist(), self._inner.posterior(noise)
        function, rng = inner.function(), stream(noise.key, seed, "draws")
        return _Measured(inner, lambda: self._norm.ruler(function.coarse(), self._data, rng))


class _Measured(Drawn):
    """It has the variables that the inner estimate has."""

    def __init__(self, inner: Estimate, ruler: Callable[[], MeshRuler]) -> None:
        super().__init__(inner.function(), ruler, self._unmeasured)
        self._inner, self._on_mesh = inner, ruler

    def metrics(self, level: float) -> dict[str, Floats]:
        self._quadratic = self._inner.metrics(level)
        if not isinstance(self._inner, Posterior):
            return self._quadratic | {"error": np.array([self._on_mesh().error])}
        measured = super().metrics(level)
        return {name: measured[name] for name in self._quadratic}

    def _unmeasured(self) -> dict[str, Floats]:
        distances = set(DISTANCES) - {"prediction_error"}
        return {name: v for name, v in self._quadratic.items() if name not in distances}

"""The distances of a posterior: to the truth if there is one, and else to its mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine import posterior
from invstore.engine.arrays import Floats
from invstore.engine.functions import RandomFunction, View
from invstore.errors import InputError
from invstore.inference import bands
from invstore.inference.scene import Scene

_BATCH = 1000


@dataclass
class AroundTruth:
    """Distances in the declared norm."""

    estimate: posterior.Estimate
    level: float
    outside: float | None

    def metrics(self) -> dict[str, float]:
        variables = self.estimate.variables(self.level, self.outside)
        return {name: float(v[0]) for name, v in variables.items()}

    def mass_outside(self, radius: float) -> float:
        if not isinstance(self.estimate, posterior.Posterior):
            raise InputError("this estimator has no posterior, and so no mass.")
        return float(self.estimate.mass_outside(radius)[0])


class AroundMean:
    """Distances are root mean squares over the domain, in the units of f."""

    def __init__(self, function: RandomFunction, scene: Scene) -> None:
        self._function, self._scene = function, scene
        domain = scene.function.domain
        side = scene.points if domain.dimension == 1 else round(2000 ** (1 / domain.dimension))
        self._view = View(domain.lattice((np.arange(side) + 0.5) / side))

    def metrics(self) -> dict[str, float]:
        spread = self._scene.function.quantity.factor * np.sqrt(np.mean(self._moments[1] ** 2))
        radius = np.quantile(self._distances, self._scene.level)
        chain = {name: float(v[0]) for name, v in self._function.extras().items() if name == "ess"}
        values, probabilities, _ = self._scene.hyperposterior(self._function)
        means = {f"posterior_{name}": float(probabilities @ v) for name, v in values.items()}
        return {"spread": float(spread), "credible_radius": float(radius)} | chain | means

    def mass_outside(self, radius: float) -> float:
        return float(np.mean(self._distances > radius))

    @cached_property
    def _moments(self) -> Floats:
        return bands.summarise(self._function, self._view, None)

    @cached_property
    def _distances(self) -> Floats:
        """Of enough draws to know their quantile to ½%, or of 20,000."""
        rng, found = np.random.default_rng(0), np.empty(0)
        while found.size < 20_000 and not (found.size and _precise(found)):
            draws = self._function.draws(self._view, _BATCH, rng) - self._moments[0]
            found = np.append(found, np.sqrt(np.mean(draws**2, axis=1)))
        return self._scene.function.quantity.factor * found


def _precise(distances: Floats) -> bool:
    """A 95% quantile has a standard error of about 2 sd/√count."""
    return bool(2 * distances.std() / np.sqrt(distances.size) < distances.mean() / 200)

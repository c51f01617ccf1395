"""What inference hands to the metrics, and the metrics themselves."""

from abc import ABC, abstractmethod

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.functions import RandomFunction
from invstore.engine.noise import Noise

LONG_NAMES = {
    "radius": "contraction radius",
    "error": "error of the posterior mean",
    "spread": "posterior spread",
    "credible_radius": "radius of the credible ball",
    "covered": "credible ball holds the truth",
    "prediction_error": "prediction error",
    "mass_outside": "posterior mass outside the declared radius",
    "excess_risk": "excess risk of the plug-in classifier",
    "posterior_scale": "posterior mean of the scale",
    "posterior_terms": "posterior mean of the number of terms",
    "posterior_smoothness": "posterior mean of the smoothness",
    "ess": "smallest effective sample size",
}
DISTANCES = tuple(LONG_NAMES)[:6]


class Estimate(ABC):
    """What a method makes of the data of a batch of seeds."""

    @abstractmethod
    def metrics(self, level: float) -> dict[str, Floats]:
        """The variables that every study has, with one entry for each seed."""

    @abstractmethod
    def function(self) -> RandomFunction:
        """The law of f, given the data of the first seed."""

    def variables(self, level: float, outside: float | None) -> dict[str, Floats]:
        """The metrics, and last the mass outside a radius, whose draws then change no other."""
        metrics = self.metrics(level)
        if outside is not None and isinstance(self, Posterior) and "radius" in metrics:
            return metrics | {"mass_outside": self.mass_outside(outside)}
        return metrics


class Posterior(Estimate):
    """The posteriors of a batch of seeds. Distances are squared, with one entry for each seed."""

    error: Floats
    prediction_error: Floats
    spread: Floats

    @abstractmethod
    def ball_at_truth(self, level: float) -> Floats:
        """The smallest ‖f − f0‖² that holds this posterior mass."""

    @abstractmethod
    def ball_at_mean(self, level: float) -> Floats:
        """The same around the posterior mean."""

    @abstractmethod
    def mass_outside(self, radius: float) -> Floats:
        """The posterior mass of ‖f − f0‖ > radius."""

    def extras(self) -> dict[str, Floats]:
        """The variables that are not distances, such as a hyperparameter's posterior mean."""
        return {}

    def metrics(self, level: float) -> dict[str, Floats]:
        squared = {
            "radius": self.ball_at_truth(level),
            "error": self.error,
            "spread": self.spread,
            "credible_radius": self.ball_at_mean(level),
            "prediction_error": self.prediction_error,
        }
        metrics = {name: np.sqrt(np.maximum(value, 0)) for name, value in squared.items()}
        covered = metrics["error"] <= metrics["credible_radius"]
        return metrics | {"covered": covered * 1.0} | self.extras()


class Inference(ABC):
    """The work that all seeds of a configuration share."""

    width: int  # How many coordinates of the noise it reads.
    batch: int = 4096  # The most seeds that it should be given at once.

    @abstractmethod
    def posterior(self, noise: Noise) -> Estimate:
        """The posteriors given the data that this noise makes."""

"""What inference hands to the metrics, and the metrics themselves."""

from abc import ABC, abstractmethod

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.noise import Noise

LONG_NAMES = {
    "radius": "contraction radius",
    "error": "error of the posterior mean",
    "spread": "posterior spread",
    "credible_radius": "radius of the credible ball",
    "covered": "credible ball holds the truth",
    "prediction_error": "prediction error",
}


class Posterior(ABC):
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

    def metrics(self, level: float) -> dict[str, Floats]:
        """The variables of the dataset."""
        squared = {
            "radius": self.ball_at_truth(level),
            "error": self.error,
            "spread": self.spread,
            "credible_radius": self.ball_at_mean(level),
            "prediction_error": self.prediction_error,
        }
        metrics = {name: np.sqrt(np.maximum(value, 0)) for name, value in squared.items()}
        return metrics | {"covered": (metrics["error"] <= metrics["credible_radius"]) * 1.0}


class Inference(ABC):
    """The work that all seeds of a configuration share."""

    width: int  # How many coordinates of the noise it reads.

    @abstractmethod
    def posterior(self, noise: Noise) -> Posterior:
        """The posteriors given the data that this noise makes."""

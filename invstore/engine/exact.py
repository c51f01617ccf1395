"""Posteriors whose balls are computed without draws."""

from abc import abstractmethod

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.balls.distance import Distance
from invstore.engine.balls.forms import Form
from invstore.engine.balls.inversion import quantile, survival
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded
from invstore.engine.posterior import Inference, Posterior


class Exact(Posterior):
    @abstractmethod
    def to_truth(self) -> Distance:
        """‖f − f0‖² under the posterior."""

    @abstractmethod
    def to_mean(self) -> Distance:
        """‖f − posterior mean‖²."""

    def ball_at_truth(self, level: float) -> Floats:
        return quantile(self.to_truth(), level)

    def ball_at_mean(self, level: float) -> Floats:
        return quantile(self.to_mean(), level)

    def mass_outside(self, radius: float) -> Floats:
        return survival(self.to_truth(), radius * radius)


class Normal(Exact):
    """A Gaussian posterior. Its covariance is the same for every seed."""

    inference: Component

    @abstractmethod
    def to_truth(self) -> Form: ...

    @abstractmethod
    def function(self) -> Expanded: ...

    @abstractmethod
    def misses(self) -> tuple[Floats, Floats]:
        """The mean less the truth, and the same for their images, as (coordinate, seed).

        The coordinates are orthonormal, the same for all members of a mixture, and hold all in
        which the members differ.
        """

    def to_mean(self) -> Form:
        return self.inference.central

    def ball_at_mean(self, level: float) -> Floats:
        balls = self.inference.balls
        if level not in balls:
            balls[level] = super().ball_at_mean(level)
        return np.broadcast_to(balls[level], self.error.shape)


class Component(Inference):
    """Inference under one Gaussian prior, alone or as a member of a mixture."""

    central: Form  # ‖f − posterior mean‖², with one column.
    balls: dict[float, Floats]  # Its quantiles so far.

    @abstractmethod
    def posterior(self, noise: Noise) -> Normal: ...

    @abstractmethod
    def around(self, offsets: Floats) -> Form:
        """‖f − c‖², given the posterior mean less c in the coordinates of `misses`."""

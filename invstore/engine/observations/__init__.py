"""Data with Gaussian noise."""

from invstore.engine.observations.samples import Placed, Regular, white_noise
from invstore.engine.observations.scattered import Points, Scattered
from invstore.engine.observations.spectral import Spectral

__all__ = ["Placed", "Points", "Regular", "Scattered", "Spectral", "white_noise"]

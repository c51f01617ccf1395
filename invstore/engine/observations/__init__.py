"""Data with Gaussian noise."""

from invstore.engine.observations.scattered import Points, Scattered
from invstore.engine.observations.spectral import Spectral

__all__ = ["Points", "Scattered", "Spectral"]

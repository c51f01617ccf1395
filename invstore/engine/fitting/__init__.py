"""Inference from a user's own measurements, where the noise level and the scale are unknown."""

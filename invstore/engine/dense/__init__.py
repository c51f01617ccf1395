"""Exact inference under Gaussian coefficients, in any basis and on any design."""

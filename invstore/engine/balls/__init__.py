"""Quantiles of squared distances under a posterior, without draws."""

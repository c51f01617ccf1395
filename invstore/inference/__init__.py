"""Posteriors that users hold: of their own data by `fit`, and of a stored cell by `replay`."""

"""Exact inference where the data reduce to one independent number for each class of modes."""

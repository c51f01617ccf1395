"""Norms that are read from the values of draws on a mesh."""

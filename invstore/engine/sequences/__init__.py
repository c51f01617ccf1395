"""Infinite sequences of coefficients, their sums, and their aliases on a grid."""

"""Summaries and rates of a cube. Importing this package registers `Dataset.invstore`."""

from invstore.analysis.accessor import Accessor

__all__ = ["Accessor"]

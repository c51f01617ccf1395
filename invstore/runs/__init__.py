"""The course of a run: what exists, whether it may be reused, and the rounds that add the rest."""

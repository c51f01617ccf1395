"""The norms in which distances are measured."""

from invstore.engine.part import Part


class Norm(Part):
    """A distance between functions."""


class L2(Norm):
    """‖f‖² = ∫ f² = Σ f_k²."""

    kind = "l2"


NORMS = (L2,)

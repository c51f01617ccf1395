"""The norms in which distances are measured."""

from abc import abstractmethod

import numpy as np

from invstore.engine.arrays import RankFunction, first
from invstore.engine.bases.basis import System
from invstore.engine.data import Data
from invstore.engine.gauges import Gauge
from invstore.engine.part import Part, Role
from invstore.engine.sequences.coefficients import Wave


class Norm(Part):
    """A distance between functions."""

    def weights(self, data: Data) -> RankFunction | None:
        """Smooth w with ‖f‖² = Σ (w_k f_k)² in the operator's basis, if there are such."""
        return None

    @abstractmethod
    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        """The distance to the truth from a sum of the first terms of any basis."""


class L2(Norm):
    """‖f‖² = ∫ f² = Σ f_k²."""

    kind = "l2"

    def weights(self, data: Data) -> RankFunction:
        return np.ones_like

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        k = first(terms)
        return Gauge(
            rows=np.eye(terms),
            truth=data.truth(k),
            rest=data.truth.energy(np.ones_like, terms),
            tail=lambda v: Wave(lambda k: np.sqrt(v(k))).energy(np.ones_like, terms),
        )


NORMS = Role(Norm, [L2])

"""White noise under an operator that has no singular system in closed form."""

from dataclasses import dataclass

from invstore.engine.bases.basis import System
from invstore.engine.data import Linear
from invstore.engine.observations.noisy import Noisy
from invstore.engine.observations.scattered import Frame, Points, Scattered
from invstore.engine.quadrature import mesh


@dataclass(frozen=True, kw_only=True)
class Integrated(Noisy):
    """Y_j = ⟨Af0, ψ_j⟩ + σ n^(−½) Z_j for every j, by quadrature."""

    def likelihood(self, basis: System, terms: int) -> Linear:
        rule = mesh(basis.detail * terms)
        frame = Frame(self.operator.image_basis, Points(rule.x, rule.weights), most=rule.terms)
        return Scattered.framed(self, frame).likelihood(basis, terms)

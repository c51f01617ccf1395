"""White noise under an operator that has no singular system in closed form."""

from dataclasses import dataclass

from invstore.engine.bases.basis import System
from invstore.engine.data import Linear
from invstore.engine.observations.noisy import Noisy
from invstore.engine.observations.scattered import Points, projected
from invstore.engine.quadrature import mesh
from invstore.engine.sequences.aliasing import UNALIASED


@dataclass(frozen=True, kw_only=True)
class Integrated(Noisy):
    """Y_j = ⟨Af0, ψ_j⟩ + σ n^(−½) Z_j for every j, by quadrature."""

    def likelihood(self, basis: System, terms: int) -> Linear:
        rule = mesh(basis.detail * terms)
        points = Points(rule.x, rule.weights)
        reduced, projection = projected(self.operator, basis, points, terms, UNALIASED, rule.terms)
        signal, rest = reduced.split(points.roots * self.truth_image(rule.x, self.tolerance))
        return projection.linear(reduced.matrix, signal, rest, self.noise_sd)

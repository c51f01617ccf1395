"""Integrals along lines: of a radial function, and of any function on the disc."""

from typing import ClassVar

import numpy as np

from invstore.engine.arrays import Floats, Ranks, chunks
from invstore.engine.bases.disc import Sinogram, Zernike, degree
from invstore.engine.domains import Chords, Disc, Domain
from invstore.engine.operators.operator import DiagonalOperator, IntegralOperator, Nature
from invstore.engine.quadrature import NODES, WEIGHTS, Functions, Mesh

_NEAR = 3  # The panels from x on, in which the kernel is too singular for the rule.


class Abel(IntegralOperator):
    """Af(x) = 2∫ₓ¹ f(r) r (r² − x²)^(−½) dr: recover a radial profile from its side view."""

    kind = "abel"
    nature = Nature(1, radial=True)
    smoothing: ClassVar[float] = 0.5
    caveat: ClassVar[str] = (
        "Assumption 2.4 fails: abel smooths by gamma = 1/2, but by 1 at the centre r = 0"
    )

    def apply(self, functions: Functions, x: Floats, rule: Mesh) -> Floats:
        weighted = (rule.weights * rule.x)[:, None] * functions(rule.x)
        found = np.empty((x.size, weighted.shape[1]))
        order = np.argsort(x)
        for part in chunks(x.size, max(rule.x.size, 8 * _NEAR * weighted.shape[1]), 2**21):
            at = x[order[part], None]
            panels = (rule.panel(at) + np.arange(_NEAR + 1)).clip(max=rule.edges.size - 1)
            # Near x, in the distance t = √(r² − x²) along the line, the kernel is 1.
            edges = np.maximum(rule.edges[panels], at)
            t = np.sqrt((edges - at) * (edges + at))
            lengths = np.diff(t)[..., None]
            r = np.hypot(at[..., None], t[:, :-1, None] + lengths * NODES).clip(max=1)
            values = functions(r.ravel()).reshape(at.size, -1, weighted.shape[1])
            near = ((lengths * WEIGHTS).reshape(at.size, 1, -1) @ values)[:, 0]
            later = slice(NODES.size * panels[0, -1], None)
            squares = (rule.x[later] - at) * (rule.x[later] + at)
            squares[rule.x[later] < edges[:, -1:]] = np.inf
            found[order[part]] = 2 * (near + 1 / np.sqrt(squares) @ weighted[later])
        return found


class Radon(DiagonalOperator):
    """Af(s, θ) is the mean of f on the chord x cos θ + y sin θ = s of the unit disc: tomography."""

    kind = "radon"
    basis = Zernike()
    image_basis = Sinogram()
    smoothing: ClassVar[float] = 0.5
    domain: ClassVar[Domain] = Disc()
    image_domain: ClassVar[Domain] = Chords()

    def singular_values(self, k: Ranks) -> Floats:
        return (degree(k) + 1) ** -0.5

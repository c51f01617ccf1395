"""Integrals along lines: of a radial function, and of any function on the disc."""

from typing import ClassVar

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from invstore.engine.arrays import Floats, Ranks, chunks
from invstore.engine.bases.disc import Sinogram, Zernike, degree
from invstore.engine.domains import Chords, Disc, Domain
from invstore.engine.operators.operator import DiagonalOperator, IntegralOperator, Nature
from invstore.engine.quadrature import NODES, WEIGHTS, Functions, Mesh

_NEAR = 3  # The panels from x on, in which the kernel is too singular for the rule.
_CHEBYSHEV = chebpts1(16)
_FIT = np.linalg.inv(chebvander(_CHEBYSHEV, _CHEBYSHEV.size - 1))


class Abel(IntegralOperator):
    """Af(x) = 2∫ₓ¹ f(r) r (r² − x²)^(−½) dr: recover a radial profile from its side view."""

    kind = "abel"
    nature = Nature(1, radial=True)
    smoothing: ClassVar[float] = 0.5
    caveat: ClassVar[str] = (
        "Assumption 2.4 fails: abel smooths by gamma = 1/2, but by 1 at the centre r = 0"
    )

    def apply(self, functions: Functions, x: Floats, rule: Mesh) -> Floats:
        values, order = functions(rule.x), np.argsort(x)
        found = np.empty((x.size, values.shape[1]))
        for part in chunks(x.size, 1, 192):
            at = x[order[part]]
            low, high = rule.edges[rule.panel(at[[0, -1]]) + np.arange(2)]
            # What lies as far again from these points is smooth across them, and is interpolated.
            reach = max(rule.panel(2 * high - low), rule.panel(high) + _NEAR)
            near, far = (
                slice(NODES.size * rule.panel(low), end := NODES.size * reach),
                slice(end, None),
            )
            sums = _weights(low + (high - low) * (1 + _CHEBYSHEV) / 2, rule, far) @ values[far]
            shares = chebvander(2 * (at - low) / (high - low) - 1, _CHEBYSHEV.size - 1) @ _FIT
            found[order[part]] = _singular_weights(at, rule, near) @ values[near] + shares @ sums
        return found


def _weights(x: Floats, rule: Mesh, nodes: slice) -> Floats:
    """Those of the rule times the kernel, as (x, node)."""
    r = rule.x[nodes]
    squares = (r - x[:, None]) * (r + x[:, None])
    return np.asarray(2 * rule.weights[nodes] * r / np.sqrt(np.where(squares > 0, squares, np.inf)))


def _singular_weights(x: Floats, rule: Mesh, nodes: slice) -> Floats:
    """The same, but near x they integrate the polynomial through each panel's nodes.

    In the distance t = √(r² − x²) along the line, the kernel is 2.
    """
    at, last = x[:, None], rule.edges.size - 1
    panels = rule.panel(at) + np.arange(_NEAR + 1)
    edges = np.maximum(rule.edges[panels.clip(max=last)], at)
    t = np.sqrt((edges - at) * (edges + at))
    lengths = np.diff(t)[..., None]
    r = np.hypot(at[..., None], t[:, :-1, None] + lengths * NODES)
    own = rule.lagrange(panels[:, :-1, None].clip(max=last - 1), r)
    weights = _weights(x, rule, nodes).reshape(x.size, -1, NODES.size)
    row, step = np.nonzero(panels[:, :-1] < last)
    weights[row, panels[row, step] - nodes.start // NODES.size] = (2 * lengths * (WEIGHTS @ own))[
        row, step
    ]
    return weights.reshape(x.size, -1)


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

"""A composite Gauss rule on [0, 1] that is accurate for every basis and for cusps at the ends."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from invstore.engine.arrays import Floats, Ints, chunks
from invstore.engine.domains import Cube, Domain

# Several functions at once: from points to their values, with a row for each point.
type Functions = Callable[[Floats], Floats]

_GAUSS = np.polynomial.legendre.leggauss(8)
NODES, WEIGHTS = (1 + _GAUSS[0]) / 2, _GAUSS[1] / 2
_DEPTH = 40


@dataclass(frozen=True, eq=False)
class Mesh:
    """Dyadic panels, each with the nodes of Gauss's rule. Neighbours differ at most twofold."""

    terms: int  # How many waves it resolves.
    edges: Floats
    x: Floats
    weights: Floats

    def panel(self, x: Floats) -> Ints:
        return (self.edges.searchsorted(x, "right") - 1).clip(0, self.edges.size - 2)

    def integrate(self, functions: Functions, x: Floats, width: int) -> Floats:
        """∫₀ˣ of each of `width` functions."""
        whole = _integrals(functions, self.edges[:-1], self.edges[1:], width)
        panel = self.panel(x)
        before = np.concatenate([np.zeros((1, width)), whole.cumsum(axis=0)])
        return np.asarray(before[panel] + _integrals(functions, self.edges[panel], x, width))

    def lagrange(self, panel: Ints, x: Floats) -> Floats:
        """The share of each of the panel's nodes in the polynomial through them, at x."""
        t = 2 * (x - self.edges[panel]) / np.diff(self.edges)[panel] - 1
        vander, degree = np.polynomial.legendre.legvander, NODES.size - 1
        return np.asarray(vander(t, degree) @ np.linalg.inv(vander(_GAUSS[0], degree)))

    def interpolate(self, values: Floats, x: Floats) -> Floats:
        """At x, the polynomials through these values at each panel's nodes."""
        from scipy.sparse import csr_array

        panel, size = self.panel(x), NODES.size
        weights = self.lagrange(panel, x)
        columns = size * panel[:, None] + np.arange(size)
        starts = size * np.arange(x.size + 1)
        matrix = csr_array((weights.ravel(), columns.ravel(), starts), (x.size, self.x.size))
        return np.asarray(matrix @ values)


def mesh(terms: int) -> Mesh:
    """The rule for products of two of the first terms of a basis."""
    return _mesh(min(max(256, _doubled(terms)), 8192))


def _doubled(count: int) -> int:
    return 1 << (count - 1).bit_length()


@lru_cache(maxsize=16)
def _mesh(panels: int) -> Mesh:
    # A polynomial oscillates like 1/√x towards an end, so each shell [x, 2x] has about √x·panels.
    half = [np.zeros(1)]
    for shell in range(_DEPTH, 1, -1):
        count = max(1, panels >> max(2, min(shell, (shell + 3) // 2)))
        half.append(2.0**-shell * (1 + np.arange(count) / count))
    left = np.concatenate(half)
    edges = np.concatenate([left, [0.5], 1 - left[::-1]])
    lengths = np.diff(edges)[:, None]
    x = edges[:-1, None] + lengths * NODES
    return Mesh(panels, edges, x.ravel(), (lengths * WEIGHTS).ravel())


def _integrals(functions: Functions, starts: Floats, stops: Floats, width: int) -> Floats:
    found = np.empty((starts.size, width))
    for part in chunks(starts.size, NODES.size * width, 2**20):
        lengths = (stops[part] - starts[part])[:, None]
        values = functions((starts[part, None] + lengths * NODES).ravel())
        found[part] = lengths * (WEIGHTS @ values.reshape(-1, NODES.size, width))
    return found


def rule_on(domain: Domain, terms: int) -> tuple[Floats, Floats]:
    """Points and weights for the domain's measure, and products of two of so many terms."""
    x, weights = beta_rule(1, 1, math.ceil(terms ** (1 / domain.dimension)), domain.dimension)
    return domain.place(x), weights


def beta_rule(a: float, b: float, terms: int, dimension: int) -> tuple[Floats, Floats]:
    """Points and weights for a Beta law on each axis, and so many terms along each."""
    from scipy.special import roots_jacobi

    even = np.linspace(0, 1, max(8, _doubled(terms)) + 1)
    edges, order = (mesh(terms).edges, NODES.size) if dimension == 1 else (even, 4)
    # Each end panel has the rule that takes in the density's power there.
    powers = np.zeros((edges.size - 1, 2))
    powers[0, 1], powers[-1, 0] = a - 1, b - 1
    rules = {(p, q): roots_jacobi(order, p, q) for p, q in np.unique(powers, axis=0)}
    t, weights = np.array([rules[p, q] for p, q in powers]).transpose(1, 0, 2)
    lengths = np.diff(edges)[:, None] / 2
    x, gap = edges[:-1, None] + lengths * (1 + t), 1 - edges[1:, None] + lengths * (1 - t)
    weights *= lengths ** (1 + powers.sum(axis=1, keepdims=True))
    weights *= x ** (a - 1 - powers[:, 1:]) * gap ** (b - 1 - powers[:, :1])
    product = reduce(np.kron, [weights.ravel() / weights.sum()] * dimension)
    return Cube(dimension).lattice(x.ravel()), product


def gauss_nodes(count: int) -> Floats:
    """The zeros of the Legendre polynomial on [0, 1], in time proportional to their number."""
    if count <= 256:
        return np.asarray((1 + np.polynomial.legendre.leggauss(count)[0]) / 2)
    from scipy.special import jn_zeros

    # Olver's expansion in the zeros of J₀, which McMahon's expansion gives past the first few.
    b = np.pi * (np.arange(1, (count + 1) // 2 + 1) - 0.25)
    zeros = b + 1 / (8 * b) - 31 / (384 * b**3)
    zeros[:32] = jn_zeros(0, 32)
    angle = zeros / (count + 0.5)
    angle += (1 / np.tan(angle) - 1 / angle) / (8 * (count + 0.5) ** 2)
    left = np.sin(angle / 2) ** 2
    return np.concatenate([left, 1 - left[: count // 2][::-1]])

"""What every basis offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from invstore.engine.arrays import Complexes, Floats, RankFunction, Ranks, chunks, first
from invstore.engine.part import Part
from invstore.engine.quadrature import mesh
from invstore.engine.sequences.aliasing import Classes
from invstore.engine.sequences.fourier import limit
from invstore.engine.sequences.sums import END, rule

if TYPE_CHECKING:
    from invstore.engine.operators import Operator
    from invstore.engine.sequences.coefficients import Coefficients

# What a derivative does at the two ends: anything, vanish at both or at one, or agree.
type End = Literal["free", "zero", "left", "right", "equal"]
# From coefficients as (draw, term) to values as (draw, point).
type Synthesis = Callable[[Floats], Floats]

_FEW = 32


class System(ABC):
    """Orthonormal functions e_1, e_2, … on an operator's domain, from smooth to rough.

    Only `values` is required. The other methods have general defaults, and the attributes say
    which Sobolev spaces the functions belong to and approximate.
    """

    dimension: int = 1
    detail: int = 1  # How much finer a mesh they need than waves of the same rank.
    crowds: bool = False  # Whether their waves shorten and grow towards the boundary.
    ends: tuple[End, End] | None = None  # For the even and the odd derivatives, if known.
    regularity: float = math.inf  # The functions are in H^s for every smaller s.
    exactness: float = math.inf  # They approximate H^s at the best rate for every smaller s.
    most_tabulated: ClassVar[int] = 2**26  # Past so many values, `combine` beats a table of them.

    @abstractmethod
    def values(self, x: Floats, k: Ranks) -> Floats:
        """e_k(x), with a row for each x."""

    def frequency(self, k: Ranks) -> Floats:
        """About how many half-waves e_k has."""
        return np.asarray(k - 1, float)

    def growth(self, order: float) -> float:
        """The g with ‖e_k‖ ≍ k^(g/d) in the Sobolev space of this order."""
        return order

    def peak(self, x: Floats) -> Floats:
        """At each point, the g for which e_k(x)² is about k^(2g/d) on average."""
        return np.zeros(len(x))

    def tails(self, x: Floats, terms: int) -> Callable[[RankFunction], Floats]:
        """From variances, the sum of variance(k)·e_k(x)² over k > terms at each point."""
        powers, place = np.unique(2 * self.peak(x) / self.dimension, return_inverse=True)
        k, squares = first(terms)[terms // 2 :], np.ones(len(x))
        if self.crowds:
            rows = (self.values(x[part], k) for part in chunks(len(x), terms))
            squares = np.concatenate([np.vecdot(own, own) for own in rows])
            squares /= np.sum(k[:, None] ** powers, axis=0)[place]
        ranks, counts = rule(terms + 1, END)
        sizes = counts * (1.0 * ranks) ** powers[:, None]
        return lambda variances: squares * (sizes @ variances(1.0 * ranks))[place]

    def gram(self, terms: int) -> Floats | None:
        """⟨e_k, e_l⟩ in L², for functions that are orthonormal only under a weight."""
        return None

    def grid(self, side: int) -> Floats:
        """The regular grid on one axis."""
        return (np.arange(side) + 0.5) / side

    def aliasing(self, side: int) -> Classes | None:
        """The classes into which the functions fall on that grid, if they do."""
        return None

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        """Σ c_k e_k(x) over the first terms, for a vector c or for each column of a matrix."""
        k = first(len(coefficients))
        return np.concatenate([self.values(x[i], k) @ coefficients for i in chunks(len(x), k.size)])

    def synthesis(self, x: Floats, terms: int) -> Synthesis:
        """`combine` to single precision, for many batches at the same points."""
        if len(x) * terms > self.most_tabulated:
            return lambda c: self.combine(x, c.T).T
        parts, k = chunks(len(x), terms), first(terms)
        table = np.concatenate([self.values(x[i], k) for i in parts], dtype=np.float32)

        def tabulated(c: Floats) -> Floats:
            unit = np.abs(c).max(initial=1e-300)  # Single precision has a narrow range.
            return np.asarray((c / unit).astype(np.float32) @ table[:, : c.shape[1]].T * unit)

        return tabulated

    def integrals(self, x: Floats, terms: int) -> Floats:
        """∫₀ˣ e_k for the first terms on the interval, with a row for each x."""
        return mesh(self.detail * terms).integrate(lambda t: self.values(t, first(terms)), x, terms)

    def correlate(self, x: Floats, y: Floats, terms: int) -> Floats:
        """Σ_i e_k(x_i) y_i for k = 1…terms: the transpose of `combine`."""
        k = first(terms)
        return np.asarray(sum(self.values(x[i], k).T @ y[i] for i in chunks(len(x), terms)))

    def products(self, x: Floats, weights: Floats, terms: int) -> Floats:
        """Σ_i weight_i·e_k(x_i)·e_l(x_i) for k, l = 1…terms, with weights that sum to 1."""
        k, parts = first(terms), chunks(len(x), terms, max(2**22, 4 * terms**2))
        blocks = (np.sqrt(weights[i, None]) * self.values(x[i], k) for i in parts)
        return np.asarray(sum(block.T @ block for block in blocks))

    def series(self, x: Floats, f: Coefficients, h: RankFunction, tolerance: float) -> Floats:
        """Σ h(k) f_k e_k(x) over all k, with a root mean square error within the tolerance."""

        def partial(k: Ranks, terms: Floats) -> Floats:
            present = np.flatnonzero(terms)
            if present.size > _FEW:
                return self.combine(x, terms)
            parts = chunks(len(x), _FEW)
            return np.concatenate([self.values(x[i], k[present]) @ terms[present] for i in parts])

        return limit(partial, f, h, tolerance)

    def expand(self, system: System, modes: int, terms: int) -> Floats:
        """The first coefficients here, as rows, of the first terms of another system."""
        nodes, k = mesh(max(modes // 2, system.detail * terms)), first(terms)
        total = np.zeros((modes, terms))
        for part in chunks(nodes.x.size, terms, 2**24):
            weighted = nodes.weights[part, None] * system.values(nodes.x[part], k)
            total += self.correlate(nodes.x[part], weighted, modes)
        return total

    def transform(self, frequency: Floats, terms: int) -> Complexes | None:
        """∫ e_k(x) exp(iπ·frequency·x) dx at multiples of ½, if it has a closed form."""
        return None

    def order_within(self, other: System) -> float:
        """Up to which order smooth functions with these ends lie in the other's Sobolev scale."""
        if self.ends and other.ends:
            for derivative, (own, asked) in enumerate(zip(self.ends, other.ends, strict=True)):
                if own not in (asked, "zero") and asked != "free":
                    return derivative + 0.5
        return math.inf

    def order_in(self, other: System) -> float:
        """Up to which order these functions lie in the other's Sobolev scale."""
        return math.inf if self == other else min(self.regularity, self.order_within(other))


class Basis(Part):
    """A prior's choice of functions, whatever the domain."""

    @abstractmethod
    def on(self, operator: Operator) -> System:
        """The functions on this operator's domain."""


class Eigen(Basis):
    """The operator's own φ_k."""

    kind = "eigen"

    def on(self, operator: Operator) -> System:
        return operator.basis

"""What every operator offers."""

import bisect
import math
from abc import abstractmethod
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import ConfigDict

from invstore.engine.arrays import Floats, Ranks, chunks, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.overlap import overlap
from invstore.engine.bases.trigonometric import Cosine
from invstore.engine.domains import Cube, Domain
from invstore.engine.memory import remembered
from invstore.engine.part import Part
from invstore.engine.quadrature import Functions, Mesh, mesh
from invstore.engine.sequences.coefficients import Coefficients
from invstore.errors import LimitError


class Nature(NamedTuple):
    """How an operator meets real units."""

    order: int = 0  # On a domain L times as long, Af is L^order times as large.
    unbounded: bool = False  # Whether the ends of the domain change Af by a constant at most.
    radial: bool = False  # Whether x is the distance from a centre.

    @property
    def direct(self) -> bool:
        return self.unbounded and self.order == 0

    @property
    def has_offset(self) -> bool:
        return self.unbounded and self.order > 0


class Operator(Part):
    """A linear map A. A subclass may give any of these properties as a plain attribute."""

    model_config = ConfigDict(ignored_types=(System,))

    nature: ClassVar[Nature] = Nature()

    @property
    def basis(self) -> System:
        """The φ_k, in which truths are given and which define the Sobolev scale."""
        return Cosine()

    @property
    def image_basis(self) -> System:
        """The ψ_k, in which white noise has its coordinates."""
        return self.basis

    @property
    @abstractmethod
    def smoothing(self) -> float:
        """The order γ with ‖Aφ_k‖ ≍ k^(−γ/d); infinite if the problem is severely ill-posed."""

    @property
    def dimension(self) -> int:
        """The dimension d of the domain."""
        return self.basis.dimension

    @property
    def domain(self) -> Domain:
        """Where f lives."""
        return Cube(self.dimension)

    @property
    def image_domain(self) -> Domain:
        """Where Af lives, and so the design."""
        return self.domain

    @property
    def cells(self) -> int | None:
        """The number of equal cells on which every Af is constant, if there are such."""
        return None

    @property
    def caveat(self) -> str | None:
        """Why the theorems do not cover it, or None if they do."""
        return f"Assumption 2.4 is not known for {self.kind}; invstore check measures it"

    def on_a_line(self) -> Operator | None:
        """The same operator in one dimension, if its basis is a product of that one's."""
        return None

    def multiples(self, system: System, terms: int) -> tuple[System, Floats] | None:
        """Functions u_k and factors with A e_k = factor_k·u_k, if the images are so simple."""
        return None

    @abstractmethod
    def image(self, system: System, x: Floats, terms: int) -> Floats:
        """A e_k(x) for the first terms of any system, with a row for each x."""

    @abstractmethod
    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        """Af(x) for f = Σ f_k φ_k, with a root mean square error within the tolerance."""

    def optimal_terms(self, n: int, beta: float) -> float:
        """The order of the number of terms at which bias and variance balance."""
        d = self.dimension
        return float(n ** (d / (2 * beta + 2 * self.smoothing + d)))


class DiagonalOperator(Operator):
    """An operator given by its singular system: Aφ_k = κ_k ψ_k."""

    @abstractmethod
    def singular_values(self, k: Ranks) -> Floats:
        """κ_k: not increasing, and smooth in k over the even and over the odd ranks."""

    @property
    def smoothing(self) -> float:
        near, far = self.singular_values(np.array([2.0**30, 2.0**40]))
        return round(self.dimension * math.log2(near / far) / 10, 6) if far > 0 else math.inf

    @property
    def caveat(self) -> str | None:
        if self.smoothing == math.inf:
            return "Assumption 2.5 needs a finite order of smoothing gamma"
        return None if _is_power(self) else "Assumption 2.5 needs κ_k of the order of a power of k"

    @property
    def stepped_ranks(self) -> int:
        """How many κ_k fall in steps too large to be summed as if they were smooth."""
        return 0 if self.dimension == 1 else 1024

    def multiples(self, system: System, terms: int) -> tuple[System, Floats] | None:
        kappa = self.singular_values(np.append(first(terms), 2.0**40))
        if system == self.basis:
            return self.image_basis, kappa[:-1]
        is_scalar = self.image_basis == self.basis and kappa[0] == kappa[-1]
        return (system, kappa[:-1]) if is_scalar else None

    def image(self, system: System, x: Floats, terms: int) -> Floats:
        if multiples := self.multiples(system, terms):
            values = multiples[0].values(x, first(terms))
            values *= multiples[1]
            return values
        shared = overlap(self.basis, system, terms)
        kappa = self.singular_values(1.0 * first(shared.modes))
        if self.smoothing >= 1 or self.image_basis != self.basis:
            return self.image_basis.combine(x, kappa[:, None] * shared.near)
        # The modes past the last are what is left of e_k itself, times about one κ.
        far = shared.far_factor(self.singular_values)
        near = self.image_basis.combine(x, (kappa - far)[:, None] * shared.near)
        return near + far * self._either_side(system, x, terms)

    def _either_side(self, system: System, x: Floats, terms: int) -> Floats:
        """e_k(x), with the mean of the two sides at a jump, as any smoothing makes it."""
        sides = [x - 1e-13, x + 1e-13] if self.smoothing else [x]
        periodic = self.smoothing and self.basis.ends == ("equal", "equal")
        values = (system.values(t % 1 if periodic else t.clip(0, 1), first(terms)) for t in sides)
        return np.asarray(sum(values) / len(sides))

    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        return self.image_basis.series(x, f, self.singular_values, tolerance)

    def optimal_terms(self, n: int, beta: float) -> float:
        """If γ is infinite, the last M at which 1/(nκ_M²) is under the squared bias M^(−2β)."""
        if self.smoothing < math.inf:
            return super().optimal_terms(n, beta)

        def is_noisy(m: int) -> bool:
            return bool(n * (self.singular_values(np.array([1.0 * m])) * m**-beta) ** 2 < 1)

        return max(1, bisect.bisect_left(range(1, 2**40), True, key=is_noisy))


class IntegralOperator(Operator):
    """An operator on [0, 1] given by what it does to a function. Its φ_k are the cosines."""

    @abstractmethod
    def apply(self, functions: Functions, x: Floats, rule: Mesh) -> Floats:
        """Af(x) for each of the functions, which the rule resolves."""

    def image(self, system: System, x: Floats, terms: int) -> Floats:
        rule = mesh(system.detail * terms)
        if x.size > rule.x.size:
            return rule.interpolate(_tabulated(self, system, terms), x)
        return _applied(self, lambda t: system.values(t, first(terms)), x, rule)

    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        for panels in (256, 512, 1024, 2048):
            table, error = _tabulated_series(self, f, panels)
            if error <= tolerance:
                return mesh(panels).interpolate(table, x)[:, 0]
        raise LimitError(
            "the truth is too rough for the operator to be applied to it to within "
            f"{tolerance:.1g}; use a larger beta or a smaller n"
        )


@lru_cache(maxsize=64)
def _is_power(operator: DiagonalOperator) -> bool:
    """A factor such as log k makes the slope of log κ differ from one stretch to the next."""
    near, middle, far = operator.singular_values(2.0 ** np.array([30, 40, 50])).tolist()
    return not far or math.isclose(near / middle, middle / far, rel_tol=5e-3)


def _applied(operator: IntegralOperator, functions: Functions, x: Floats, rule: Mesh) -> Floats:
    """A few points at a time, so that `apply` may form its kernel at them and at all nodes."""
    at_nodes = functions(rule.x)

    def known(t: Floats) -> Floats:
        return at_nodes if t is rule.x else functions(t)

    parts = chunks(x.size, rule.x.size, 2**24)
    return np.concatenate([operator.apply(known, x[part], rule) for part in parts])


@remembered
def _tabulated(operator: IntegralOperator, system: System, terms: int) -> Floats:
    return operator.image(system, mesh(system.detail * terms).x, terms)


@remembered
def _tabulated_series(
    operator: IntegralOperator, f: Coefficients, panels: int
) -> tuple[Floats, float]:
    """Af at the nodes of a mesh, and its root mean square error against a finer one."""

    def summed(t: Floats) -> Floats:
        return operator.basis.series(t, f, np.ones_like, 1e-6)[:, None]

    rule, probes = mesh(panels), np.arange(1, 257) * (np.sqrt(5) - 1) / 2 % 1
    table = _applied(operator, summed, rule.x, rule)
    miss = rule.interpolate(table, probes) - _applied(operator, summed, probes, mesh(4 * panels))
    return table, float(np.sqrt(np.mean(miss**2)))

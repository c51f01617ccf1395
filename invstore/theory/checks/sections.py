"""Finite sections, on which a supremum over a Sobolev ball is a largest singular value."""

import math

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.overlap import overlap
from invstore.engine.bases.tensor import Tensor
from invstore.engine.memory import remembered
from invstore.engine.operators import DiagonalOperator, Operator
from invstore.engine.quadrature import rule_on

_DIGITS = 36  # Binary digits of an error that stand clear of rounding.


class Section:
    """The first modes φ_i of a frame, and the first terms e_k of a system, side by side."""

    def __init__(self, frame: System, system: System, modes: int, terms: int) -> None:
        self.frame, self.system, self.modes, self.terms = frame, system, modes, terms

    def scale(self, order: float) -> Floats:
        """‖φ_i‖ in H of this order."""
        return np.asarray(first(self.modes) ** (order / self.frame.dimension))

    def order(self) -> float:
        """The e_k are in H_s for every s below this."""
        if self.system == self.frame:
            return math.inf
        shared = overlap(self.frame, self.system, self.terms)
        known = self.system.order_in(self.frame)
        return (shared.decay - 1) * self.frame.dimension / 2 if len(shared.far) else known

    @remembered
    def within(self, order: float) -> tuple[Floats, Floats]:
        """The φ_i and the e_k as columns, in coordinates that are orthonormal in H_order."""
        return self.weighted(lambda k: k ** (order / self.frame.dimension))

    def weighted(self, h: RankFunction) -> tuple[Floats, Floats]:
        """The same once each mode is multiplied by h."""
        own = np.eye(self.modes + self.terms, self.modes) * h(1.0 * first(self.modes))
        if self.system == self.frame:
            return own, own[:, : self.terms]
        shared = overlap(self.frame, self.system, self.terms)
        near = h(1.0 * first(shared.modes))[:, None] * shared.near
        later = np.concatenate([near[self.modes :], shared.far_factor(h) * shared.far])
        return own, np.concatenate([near[: self.modes], np.linalg.qr(later, "r")])

    @remembered
    def images(self, operator: Operator) -> tuple[Floats, Floats]:
        """Aφ_i and Ae_k, in orthonormal coordinates of which the first are those of the ψ_i."""
        if isinstance(operator, DiagonalOperator):
            return self.weighted(operator.singular_values)
        x, weights = rule_on(operator.image_domain, self.modes)
        pairs = (self.frame, self.modes), (self.system, self.terms)
        both = np.sqrt(weights)[:, None] * np.hstack([operator.image(e, x, k) for e, k in pairs])
        psi = np.sqrt(weights)[:, None] * operator.image_basis.values(x, first(self.modes))
        near = psi.T @ both
        reduced = np.concatenate([near, np.linalg.qr(both - psi @ near, "r")])
        return reduced[:, : self.modes], reduced[:, self.modes :]

    def error(self, coefficients: Floats, ball: float, norm: float = 0) -> float:
        """The worst error of the map that gives each φ_i these coefficients of the e_k.

        It is measured in H_norm, over the unit ball of H_ball.
        """
        modes, functions = self.within(norm)
        fitted = functions[:, : len(coefficients)] @ coefficients
        return largest((modes - fitted) / self.scale(ball))


@remembered
def section(frame: System, system: System, modes: int, terms: int) -> Section:
    return Section(frame, system, modes, terms)


def doublings(dimension: int) -> list[int]:
    """Numbers of terms. In several dimensions they span two doublings of the frequency."""
    return [32, 64, 128, 256] if dimension == 1 else [32, 64, 128, 256, 512]


def section_of(operator: Operator, system: System) -> Section:
    """The section that holds all `doublings`."""
    terms = doublings(operator.dimension)[-1]
    return section(operator.basis, system, 2 * terms, terms)


def on_an_axis(operator: Operator, system: System) -> tuple[Operator, System]:
    """A tensor product inherits its bounds from one axis, on which far more levels are in reach."""
    line = operator.on_a_line()
    return (line, system.axis) if line and isinstance(system, Tensor) else (operator, system)


def measurable(order: float, dimension: int) -> tuple[list[int], float]:
    """Sizes, and an order no higher, at which an error size^(−order/d) is above rounding."""
    sizes = doublings(dimension)
    while sizes[0] > 2 and order / dimension * math.log2(sizes[-1]) > _DIGITS:
        sizes = [size // 2 for size in sizes]
    return sizes, min(order, _DIGITS * dimension / math.log2(sizes[-1]))


def largest(matrix: Floats) -> float:
    """The largest singular value, by subspace iteration."""
    size = float(np.abs(matrix).max())
    if not 0 < size < math.inf:
        return size
    lengths = np.einsum("rc,rc->c", matrix / size, matrix / size)
    basis = np.random.default_rng(0).standard_normal((lengths.size, min(8, lengths.size))) * 1e-2
    basis[np.argsort(-lengths)[: basis.shape[1]], np.arange(basis.shape[1])] = 1
    for _ in range(8):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis / size))[0]
    return float(np.linalg.norm(matrix @ basis, 2))


def greatest_ratio(top: Floats, bottom: Floats) -> float:
    """The supremum of |top·c|/|bottom·c|."""
    lengths = np.linalg.norm(bottom, axis=0) + 1e-300
    _, singular, right = np.linalg.svd(np.linalg.qr(bottom / lengths, "r"))
    if singular.size < bottom.shape[1] or singular[-1] <= 1e-14 * singular[0]:
        return math.inf
    return largest(top / lengths @ (right.T / singular))

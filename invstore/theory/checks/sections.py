"""Finite sections, on which a supremum over a Sobolev ball is a largest singular value."""

import math

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.overlap import overlap
from invstore.engine.memory import remembered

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

    def within(self, order: float) -> tuple[Floats, Floats]:
        """The φ_i and the e_k as columns, in coordinates that are orthonormal in H_order."""
        return _within(self, order)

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
def section(frame: System, system: System, modes: int, terms: int) -> Section:
    return Section(frame, system, modes, terms)


@remembered
def _within(own: Section, order: float) -> tuple[Floats, Floats]:
    return own.weighted(lambda k: k ** (order / own.frame.dimension))


def measurable(sizes: list[int], order: float, dimension: int) -> tuple[list[int], float]:
    """Sizes, and an order no higher, at which an error size^(−order/d) is above rounding."""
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
    _, singular, right = np.linalg.svd(np.linalg.qr(bottom, "r"))
    if singular.size < bottom.shape[1] or singular[-1] <= 1e-14 * singular[0]:
        return math.inf
    return largest(top @ (right.T / singular))

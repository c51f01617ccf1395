"""The paper's devices: interpolation at the design, and Galerkin's inversion.

    operator = Volterra()
    interpolation = Interpolation(operator.image_basis, x)      # I_n
    galerkin = Galerkin(operator, Legendre().on(operator), 9)   # R_j, with j = 9
    estimate = galerkin(interpolation.embed(y))                 # R_j Y^(n)

A function is a `Sum`, or wherever only its values matter any callable on arrays of points.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.tensor import Tensor
from invstore.engine.operators import Operator
from invstore.engine.quadrature import rule_on
from invstore.errors import InputError

type Function = Callable[[Floats], Floats]

_SINGULAR = 1e-13


@dataclass(frozen=True)
class Sum:
    """Σ c_k e_k."""

    system: System
    coefficients: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.system.combine(np.asarray(x, float), np.asarray(self.coefficients, float))

    def image(self, operator: Operator) -> Function:
        """Af."""
        terms = len(self.coefficients)
        return lambda x: operator.image(self.system, np.asarray(x), terms) @ self.coefficients


class Interpolation:
    """I_n, onto the span W of the first n functions, or of the first m on each axis of a grid.

    The discrete norm is ‖g‖ₙ² = Σ weights_i g(x_i)², with the paper's weights 1/n by default.
    """

    def __init__(self, system: System, x: Floats, weights: Floats | None = None) -> None:
        self.system, self.x = system, np.asarray(x, float)
        n = len(self.x)
        self.ranks = _ranks(system, self.x)
        self._roots = np.sqrt(np.full(n, 1 / n) if weights is None else weights)
        # From coordinates that are orthonormal in L² to coefficients.
        gram, own = system.gram(int(self.ranks.max())), np.ix_(self.ranks - 1, self.ranks - 1)
        plain = np.eye(n) if gram is None else np.linalg.inv(np.linalg.cholesky(gram[own]).T)
        sampled = self._roots[:, None] * system.values(self.x, self.ranks) @ plain
        self._left, self._singular, right = np.linalg.svd(sampled)
        self._right = plain @ right.T

    @property
    def constants(self) -> tuple[float, float]:
        """The least and the greatest ‖w‖ₙ²/‖w‖² on W, which (10) asks to be bounded."""
        return float(self._singular[-1] ** 2 * self.exists), float(self._singular[0] ** 2)

    @property
    def exists(self) -> bool:
        """Whether the values at the points determine a function in W."""
        return bool(self._singular[-1] > _SINGULAR * self._singular[0])

    @cached_property
    def basis(self) -> Sum:
        """The e_{i,n}, orthonormal for ‖·‖ₙ, with a column of coefficients for each."""
        if not self.exists:
            raise InputError("there is no interpolation: some function in W is zero at all points")
        coefficients = np.zeros((self.ranks.max(), self.ranks.size))
        coefficients[self.ranks - 1] = self._right / self._singular
        return Sum(self.system, coefficients)

    def embed(self, y: Floats) -> Sum:
        """Y^(n) = Σ_i ⟨Y, e_{i,n}⟩ₙ e_{i,n}, which is (12). Each column of y is one data set."""
        if len(y) != len(self.x):
            raise InputError(f"there are {len(y)} values for {len(self.x)} points")
        return Sum(self.system, self.basis.coefficients @ ((self._left.T * self._roots) @ y))

    def __call__(self, g: Function) -> Sum:
        """I_n g."""
        return self.embed(g(self.x))


class Galerkin:
    """R_j = A⁻¹Q_j, where Q_j projects onto AV_j and V_j is the span of e_1, …, e_{j−1}.

    Integrals resolve functions that oscillate like the first `resolution` terms.
    """

    def __init__(self, operator: Operator, system: System, j: int, resolution: int = 256) -> None:
        if j < 2:
            raise InputError(f"j must be at least 2, as V_j has j − 1 dimensions, not {j}")
        self.operator, self.system = operator, system
        self._terms = max(resolution, system.detail * j)
        self._x, weights = rule_on(operator.image_domain, self._terms)
        images = np.sqrt(weights)[:, None] * operator.image(system, self._x, j - 1)
        self._inverse = np.linalg.pinv(images, rtol=_SINGULAR) * np.sqrt(weights)

    def __call__(self, g: Function) -> Sum:
        """R_j g: the f in V_j whose image is nearest to g."""
        return Sum(self.system, self._inverse @ g(self._x))

    def solution(self, f: Sum) -> Sum:
        """The Galerkin solution f^(j) = R_j A f."""
        return self(f.image(self.operator))

    def discrete_solution(self, f: Sum, interpolation: Interpolation) -> Sum:
        """f^(j,n) = R_j I_n A f."""
        return self(interpolation(f.image(self.operator)))

    def distance(self, f: Function, g: Function) -> float:
        """‖f − g‖."""
        x, weights = rule_on(self.operator.domain, self._terms)
        return math.sqrt(weights @ (f(x) - g(x)) ** 2)

    def test(self, y: Floats, interpolation: Interpolation, f0: Function, radius: float) -> bool:
        """The test (19), with radius = M₀ηₙ: whether ‖R_j Y^(n) − f0‖ ≥ radius, against f0."""
        return self.distance(self(interpolation.embed(y)), f0) >= radius


def is_product(x: Floats) -> bool:
    """Whether the points are all combinations of m values on each of several axes."""
    sides = {np.unique(axis).size for axis in x.T} if x.ndim > 1 else set()
    return len(sides) == 1 and sides.pop() ** x.shape[1] == len(x)


def _ranks(system: System, x: Floats) -> Ints:
    if not (isinstance(system, Tensor) and is_product(x)):
        return first(len(x))
    side, d = np.unique(x[:, 0]).size, system.dimension
    return system.ranks(np.indices((side,) * d).reshape(d, -1) + 1, 4 * len(x))

"""Operators that are given by a kernel."""

from abc import abstractmethod

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.operators.operator import IntegralOperator
from invstore.engine.quadrature import NODES, WEIGHTS, Functions, Mesh


class KernelOperator(IntegralOperator):
    """Af(x) = ∫₀¹ K(x, t) f(t) dt, for a K that is smooth on either side of t = x."""

    @abstractmethod
    def kernel(self, x: Floats, t: Floats) -> Floats:
        """K(x, t), for arrays that broadcast."""

    def apply(self, functions: Functions, x: Floats, rule: Mesh) -> Floats:
        panel, at = rule.panel(x), x[:, None]
        others = panel[:, None] != rule.panel(rule.x)
        far = (self.kernel(at, rule.x) * rule.weights * others) @ functions(rule.x)
        # The panel that holds x is cut there.
        edges = np.stack([rule.edges[panel], x, rule.edges[panel + 1]], axis=1)
        lengths = np.diff(edges)[..., None]
        t = (edges[:, :-1, None] + lengths * NODES).reshape(x.size, -1)
        weights = self.kernel(at, t) * (lengths * WEIGHTS).reshape(t.shape)
        near = weights[:, None] @ functions(t.ravel()).reshape(*t.shape, -1)
        return np.asarray(far + near[:, 0])

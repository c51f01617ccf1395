"""One contract for all operators, bases, truths, laws and priors, and proof that it can fail."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

from invstore import InputError
from invstore.engine.bases import BASES, named
from invstore.engine.bases.basis import System
from invstore.engine.bases.trigonometric import Sine
from invstore.engine.hierarchy import Fixed
from invstore.engine.laws import LAWS, Law
from invstore.engine.operators import (
    OPERATORS,
    Convolution,
    DiagonalOperator,
    Identity,
    IntegralOperator,
    Volterra,
)
from invstore.engine.operators.kernel import KernelOperator
from invstore.engine.priors import PRIORS
from invstore.engine.priors.gaussian import GaussianMixture
from invstore.engine.priors.prior import Expansion
from invstore.engine.truths import TRUTHS, Power
from invstore.testing import verify
from tests.engine import definitions

REQUIRED = {"matrix": {"values": definitions.MATRIX.tolist()}, "coefficients": {"values": [1, -2]}}


def built(role, kind):
    return role[kind](**REQUIRED.get(kind, {}))


@pytest.mark.parametrize("kind", OPERATORS)
def test_each_operator_is_its_defining_integral(kind):
    assert hasattr(definitions, kind), f"write {kind}(f, x) in tests/engine/definitions.py"
    verify(built(OPERATORS, kind), getattr(definitions, kind))


@pytest.mark.parametrize(
    ("operator", "definition"),
    [
        (Identity(dim=3), definitions.identity),
        (Convolution(dim=2, gamma=2), definitions.convolution_in_the_plane),
        (Convolution(dim=3, gamma=0), definitions.identity),
    ],
)
def test_so_is_each_operator_in_several_dimensions(operator, definition):
    verify(operator, definition)


@pytest.mark.parametrize(
    "part",
    [
        *(built(role, kind) for role in (BASES, TRUTHS, LAWS) for kind in role),
        *(named.Wavelet(name=name) for name in ("haar", "db2", "db10")),
        named.Jacobi(a=1.5, b=-0.3),
    ],
    ids=repr,
)
def test_each_basis_truth_and_law_keeps_the_contract(part):
    verify(part)


class Unscaled(System):
    def values(self, x, k):
        return np.sin(np.pi * np.outer(x, k))


class EvenOnly(System):
    def values(self, x, k):
        return Sine().values(x, 2 * k)


def basis_of(system):
    class Own(named.Separable):
        def axis(self):
            return system

    return Own()


class Misdeclared(DiagonalOperator):
    basis = Sine()
    smoothing: ClassVar[float] = 1

    def singular_values(self, k):
        return k**-2.0


class Jumping(IntegralOperator):
    smoothing: ClassVar[float] = 1

    def apply(self, functions, x, rule):
        return ((rule.x < x[:, None]) * rule.weights) @ functions(rule.x)


class Rougher(Power):
    def coefficients(self, beta, dimension):
        return super().coefficients(beta / 2, dimension)


class Cauchy(Law):
    def log_density(self, x):
        return -np.log1p(x**2)


class Shifted(Law):
    def log_density(self, x):
        return -((x - 1) ** 2)


@pytest.mark.parametrize(
    ("part", "definition", "complaint"),
    [
        (basis_of(Unscaled()), None, "orthonormal"),
        (basis_of(EvenOnly()), None, "incomplete"),
        (Misdeclared(), None, "have the order 2"),
        (Jumping(), None, "if the kernel jumps"),
        (Volterra(), definitions.poisson, "agrees with its definition"),
        (Rougher(), None, "order 0.5"),
        (Cauchy(), None, "finite variance"),
        (Shifted(), None, "mean zero, not 1"),
    ],
)
def test_a_broken_part_is_told_which_clause_it_breaks(part, definition, complaint):
    with pytest.raises(AssertionError, match=complaint):
        verify(part, definition)


class Step(KernelOperator):
    smoothing: ClassVar[float] = 1

    def kernel(self, x, t):
        return 1.0 * (t < x)


def test_a_kernel_may_jump_on_the_diagonal():
    verify(Step(), definitions.volterra)


def test_a_class_is_not_taken_for_a_part():
    with pytest.raises(TypeError, match="give an instance"):
        verify(Volterra)


@pytest.mark.parametrize("kind", [kind for kind in PRIORS if issubclass(PRIORS[kind], Expansion)])
@pytest.mark.parametrize("operator", [Volterra(), Convolution(dim=3)], ids=repr)
def test_each_prior_keeps_the_contract(kind, operator):
    verify(PRIORS[kind](), operator=operator)


class Faulty(Expansion):
    fault: str

    def hierarchy(self, data):
        space = {"basis": self.system(data.operator), "operator": data.operator}
        return {
            "unscaled": Fixed(**space, scales=lambda k: k**-2),
            "rough": Fixed(**space, scales=lambda k: self.scale * k**-0.5),
            "constant": Fixed(**space, scales=lambda k: self.scale),
            "theta": replace(GaussianMixture().hierarchy(data), scales=lambda t, k: t[0] * k**-2),
        }.get(self.fault)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unscaled", "proportional to self.scale"),
        ("rough", "finite sum"),
        ("constant", "a finite number for each k"),
        ("theta", "one number θ"),
        ("nothing", "must give Fixed, Continuous or Truncated"),
    ],
)
def test_declaring_a_faulty_prior_names_the_cause(store, study, fault, message):
    with pytest.raises(InputError, match=message):
        store.declare(study | {"prior": Faulty(fault=fault)})
